package userutil

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/lang/mirth/java"
)

// Hash returns what ${HASH} gives for the content of a message.
func Hash(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

func hashUtil() *java.Class {
	return &java.Class{Name: Package + ".HashUtil", Statics: java.Members{"generate": java.Overloads{
		func(data java.Value) string {
			if array, ok := data.(*java.Array); ok && array.Component == "byte" {
				return Hash(string(array.Bytes))
			}
			return Hash(java.ToString(data))
		},
		digest,
		func(rt *java.Runtime, text, charset, algorithm string) string {
			return digest(rt, bytesOf(invoke(rt, rt.Wrap(text), "getBytes", charset)), algorithm)
		},
	}}}
}

func digest(rt *java.Runtime, data []byte, algorithm string) string {
	digester := invoke(rt, rt.Named("java.security.MessageDigest"), "getInstance", algorithm)
	return hex.EncodeToString(bytesOf(invoke(rt, digester, "digest", java.NewBytes(data))))
}

func bytesOf(v goja.Value) []byte { return java.Cast[*java.Array](java.Unwrap(v)).Bytes }

// invoke calls a method of a class or an object as a script would.
func invoke(rt *java.Runtime, owner goja.Value, name string, args ...java.Value) goja.Value {
	method, ok := goja.AssertFunction(owner.ToObject(rt.VM).Get(name))
	if !ok {
		panic(rt.VM.NewTypeError("Cannot find function %s.", name))
	}
	result, err := method(owner, java.Collect(args, rt.Wrap)...)
	if err != nil {
		panic(err)
	}
	return result
}

func httpUtil() *java.Class {
	return &java.Class{Name: ServerPackage + ".HTTPUtil", Statics: java.Members{"parseHeaders": parseHeaders}}
}

// parseHeaders reads up to the first empty line. Of two headers with one name, it keeps the last.
func parseHeaders(text string) (*java.Map, error) {
	headers := java.NewMap(java.HashMap)
	var name java.Value
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			break
		}
		if line[0] == ' ' || line[0] == '\t' {
			if name != nil {
				headers.Put(name, java.ToString(headers.Get(name))+" "+strings.TrimSpace(line))
			}
			continue
		}
		key, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, java.Exception("java.io.IOException", "a line among the headers has no colon")
		}
		name = strings.TrimSpace(key)
		headers.Put(name, strings.TrimSpace(value))
	}
	return headers, nil
}
