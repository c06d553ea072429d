package console

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/base/link"
	"github.com/sluice-engine/sluice/internal/ui/console/display"
)

// A session may end while its person types a correction. The text is then kept as a draft, in this
// node's memory, and the editor shows it again after the sign-in. Nothing is saved until the person
// asks once more. For a sign-in that leads to another node, console.js has its own copy.

const (
	draftCookie   = "draft"
	draftLifetime = time.Hour
	// Anyone can leave a draft, so their number and size are bounded. The oldest makes room.
	maxDrafts    = 32
	largestDraft = 4 * display.MaxEditable
)

type draft struct{ key, editor, text string }

type drafts struct {
	mu   sync.Mutex
	kept []draft // oldest first
}

func (ds *drafts) keep(d draft) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if len(ds.kept) == maxDrafts {
		ds.kept = slices.Delete(ds.kept, 0, 1)
	}
	ds.kept = append(ds.kept, d)
	key, editor := d.key, d.editor // The timer must not hold on to the text.
	time.AfterFunc(draftLifetime, func() { ds.take(key, editor) })
}

// take removes a draft and returns its text, or "" if there is none.
func (ds *drafts) take(key, editor string) string {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	i := slices.IndexFunc(ds.kept, func(d draft) bool { return d.key == key && d.editor == editor })
	if i < 0 {
		return ""
	}
	text := ds.kept[i].text
	ds.kept = slices.Delete(ds.kept, i, i+1)
	return text
}

// putAside keeps what it can of a form that came without a session, and returns the page on which
// the person can go on after signing in.
func putAside(v *visit) (next string) {
	query := v.r.URL.Query()
	id, err := v.deliveryID()
	if err != nil {
		return query.Get("back")
	}
	editor := link.Delivery(id) + "/edit"
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 3*largestDraft) // A form spells a byte with up to three.
	if v.r.ParseForm() != nil {
		return editor
	}
	text := v.r.PostForm.Get("payload")
	if text == "" || len(text) > largestDraft {
		return editor
	}
	d := draft{rand.Text(), editor, text}
	v.drafts.keep(d)
	v.cookies.setFor(draftCookie, d.key, draftLifetime)
	return link.With(editor, "draft_of", query.Get("base"))
}
