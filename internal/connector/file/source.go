package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

// Source returns a source that polls a checked inbox.
func (b Inbox) Source(env connector.Env) connector.Poller {
	return &source{Inbox: b, env: env, place: b.Volume.Place(b.Dir)}
}

type source struct {
	Inbox
	env   connector.Env
	place string // the folder, as problems name it
	// sightings are the files of the last poll, by name. They only save work
	// and repeated notices: what has been taken is known from the store's marks.
	sightings map[string]*sighting
}

// A sighting is one version of a file. A file that changes gets a new one.
type sighting struct {
	path  string
	info  fs.FileInfo
	first time.Time // when any version of the file was first seen
	since time.Time // when this version was

	stage   stage
	noticed map[string]bool // by text
}

type stage int

const (
	unread  stage = iota
	stored        // its messages are stored, and it has yet to move
	settled       // nothing is left to do unless it changes
)

// is reports whether info is still this version of the file.
func (f *sighting) is(info fs.FileInfo) bool {
	return info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) && !isReplaced(f.info, info)
}

// errChanged ends the work on a sighting whose file has changed.
var errChanged = errors.New("the file has changed")

// verify returns nil if the file is still there as it was sighted.
func (f *sighting) verify(fsys FS) error {
	info, err := fsys.Lstat(f.path)
	if err == nil && !f.is(info) {
		return errChanged
	}
	return err
}

// Polls implements [connector.Poller].
func (*source) Polls() {}

func (s *source) Run(ctx context.Context, in connector.Inlet) error {
	defer s.Volume.Disconnect()
	for ctx.Err() == nil {
		gate, changed := in.Gate()
		var next <-chan time.Time
		if gate == connector.Open {
			if err := s.Volume.Use(ctx, func(fsys FS) error { return s.poll(ctx, in, fsys) }); ctx.Err() != nil {
				break
			} else if err != nil {
				return err
			}
			in.Ready(s.Volume.Address(s.Dir))
			next = time.After(s.Poll)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-next:
		}
	}
	return nil
}

// poll takes the files that are due. Its error is the volume's, the folder's or
// the store's: trouble with one file is a notice, and its neighbours go on.
func (s *source) poll(ctx context.Context, in connector.Inlet, fsys FS) error {
	now := time.Now()
	files, err := s.survey(fsys, now)
	if err != nil {
		return folderProblem("read", s.place, err)
	}
	for _, f := range files {
		if gate, _ := in.Gate(); gate != connector.Open || ctx.Err() != nil {
			break
		}
		if now.Sub(f.since) < s.StableFor {
			// Newer files wait for this one, unless it has been changing for
			// longer than they had to keep still.
			if f.since.Sub(f.first) > s.StableFor {
				continue
			}
			break
		}
		if f.stage == unread {
			if err := s.take(ctx, in, fsys, f); err != nil {
				return err
			}
		}
		if f.stage == stored {
			if err := s.putAway(fsys, f); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey renews the sightings, and returns those with work left, oldest first.
// Stability is timed by our own clock: a file's time comes from another
// machine's, and copying programs set it as they please.
func (s *source) survey(fsys FS, now time.Time) ([]*sighting, error) {
	infos, err := fsys.List(s.Dir, s.wants)
	if err != nil {
		return nil, err
	}
	sightings := make(map[string]*sighting, len(infos))
	var files []*sighting
	for _, info := range infos {
		f, path := s.sightings[info.Name()], path.Join(s.Dir, info.Name())
		switch {
		case f == nil || f.stage != unread && !f.is(info):
			f = &sighting{path: path, info: info, first: now, since: now}
		case !f.is(info):
			f = &sighting{path: path, info: info, first: f.first, since: now}
		}
		sightings[info.Name()] = f
		if f.stage != settled {
			files = append(files, f)
		}
	}
	s.sightings = sightings
	slices.SortFunc(files, func(a, b *sighting) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
	})
	return files, nil
}

// putAway moves a stored file to the done folder. If it cannot, the next poll
// tries again. Its error is an [*UnreachableError].
func (s *source) putAway(fsys FS, f *sighting) error {
	if s.doneDir() == "" {
		f.stage = settled
		return nil
	}
	switch err := move(fsys, f, s.doneDir()); {
	case err == nil:
		delete(s.sightings, f.info.Name())
	case isUnreachable(err):
		f.stage = unread // it may have moved, and a look-alike may take its place
		return err
	case errors.Is(err, errChanged):
		s.noticeChange(f)
	case !errors.Is(f.verify(fsys), fs.ErrNotExist):
		s.notice(f, message.ProblemOf(fmt.Errorf("a file's messages are stored, but it cannot move to %s: %w; "+
			"check that folder and dir, or set done_dir: off", s.Volume.Place(s.doneDir()), reason(err))))
	}
	return nil
}

func (s *source) noticeChange(f *sighting) {
	s.notice(f, message.Problemf("a file changed while it was being taken, so it counts as a new file and messages may repeat; "+
		"raise stable_for, or have the sender write under a temporary name"))
}

// notice records a problem with a file, once for each version of it.
func (s *source) notice(f *sighting, p message.Problem) {
	if f.noticed[p.Full()] {
		return
	}
	if f.noticed == nil {
		f.noticed = map[string]bool{}
	}
	f.noticed[p.Full()] = true
	s.env.Notice(message.Notice{Problem: within(f.info.Name(), p)})
}

// within adds a place, such as a file's name, to a problem's private part.
func within(place string, p message.Problem) message.Problem {
	if p.Detail == "" {
		return p.With(place)
	}
	return p.With(place + ": " + p.Detail)
}
