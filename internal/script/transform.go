package script

import (
	"bytes"
	"fmt"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
)

// A Transform changes a message for one destination.
type Transform struct {
	program *program
}

// CompileTransform compiles a function body. Its error is a [*SyntaxError].
func CompileTransform(src Source) (*Transform, error) {
	p, err := compile("transform", src, requireAction)
	if err != nil {
		return nil, err
	}
	return &Transform{p}, nil
}

// Run returns the payload to send, and whether it differs from the input's in
// its bytes or its labels.
func (t *Transform) Run(in Input) (out message.Payload, changed bool, err error) {
	out, err = execute(t.program, in, func(r *run) (message.Payload, error) {
		r.msg.writable = true
		return r.output(r.call())
	})
	if err != nil {
		return message.Payload{}, false, err
	}
	was := in.Payload
	if bytes.Equal(out.Bytes, was.Bytes) && out.Format == was.Format && out.ContentType == was.ContentType {
		return was, false, nil
	}
	return out, true, nil
}

// output returns the payload that a transform's result stands for.
func (r *run) output(result goja.Value) (message.Payload, error) {
	switch k := kindOf(result); {
	case k == undefinedKind, result.SameAs(r.msg.object):
		if r.msg.lostChanges() {
			return message.Payload{}, message.Problemf(
				"transform at %s changed an old msg.json after replacing the payload; read msg.json again first", r.place(nil))
		}
		r.msg.flush()
	case k == stringKind:
		if err := r.msg.doc.SetText(result.String()); err != nil {
			return message.Payload{}, message.ProblemOf(fmt.Errorf("transform at %s: %w", r.place(nil), err))
		}
	case k == objectKind, k == arrayKind:
		return jsonPayload(r.json.encode(result)), nil
	default:
		return message.Payload{}, r.returned(string(k), "return a string, an object, msg or nothing, and leave dropping messages to a filter")
	}
	return r.msg.doc.Payload(), nil
}

func jsonPayload(text string) message.Payload {
	return payload.Detect(message.JSON, "", "", []byte(text))
}
