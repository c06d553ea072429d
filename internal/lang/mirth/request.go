package mirth

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/lang/mirth/java"
	"github.com/sluice-engine/sluice/internal/lang/mirth/java/commons"
	"github.com/sluice-engine/sluice/internal/lang/mirth/tree"
	"github.com/sluice-engine/sluice/internal/message"
)

// sourceValues returns the source map: what a script has given the message, over what its source tells.
func (r *run) sourceValues() *bag {
	values, meta := &bag{}, r.origin()
	if host, port, err := net.SplitHostPort(meta[message.MetaPeer]); err == nil && meta[message.MetaSource] != channelType {
		number, _ := strconv.ParseInt(port, 10, 32) // An address always has one.
		values.put("remoteAddress", host)
		values.put("remotePort", int32(number))
	}
	switch {
	case meta[message.MetaSource] == channelType: // What it has of a request or a file is another channel's.
	case meta[message.MetaMethod] != "":
		q := requestOf(meta)
		for key, text := range map[string]string{
			"method": q.method, "url": q.url, "uri": q.uri, "protocol": "HTTP/1.1", "query": q.query, "contextPath": q.path,
		} {
			values.put(key, text)
		}
		values.put("headers", q.headers)
		values.put("parameters", r.parametersOf(q))
	case meta[message.MetaFilename] != "":
		values.put("originalFilename", meta[message.MetaFilename])
		values.put("fileDirectory", r.Channel.Folder)
	}
	if part, err := strconv.ParseInt(meta[message.MetaPart], 10, 32); err == nil {
		values.put("batchSequenceId", int32(part))
	}
	for _, key := range r.arrival.SourceMap.keys() {
		values.remove(key)
	}
	values.absorb(r.arrival.SourceMap)
	for key, v := range r.arrival.SourceMap.live {
		values.put(key, v)
	}
	return values
}

// A request is what the metadata tells of one over HTTP.
type request struct {
	method, url, uri, path, query string
	headers                       *fields
}

func requestOf(meta message.Meta) request {
	q := request{method: meta[message.MetaMethod], uri: meta[message.MetaRequestURI], headers: &fields{class: headersClass}}
	q.path, q.query, _ = strings.Cut(q.uri, "?")
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		if name, ok := strings.CutPrefix(key, message.HeaderKey("")); ok {
			q.headers.add(http.CanonicalHeaderKey(name), meta[key])
		}
	}
	q.url = "http://" + meta[message.HeaderKey("host")] + q.path
	return q
}

const formType = "application/x-www-form-urlencoded"

// parametersOf returns the parameters in a request's query, and in its body if that is a form.
func (r *run) parametersOf(q request) *fields {
	parameters := &fields{class: parametersClass}
	for pair := range strings.SplitSeq(q.query+"&"+r.arrival.Form, "&") {
		name, text, _ := strings.Cut(pair, "=")
		if pair != "" {
			parameters.add(unescape(name), unescape(text))
		}
	}
	return parameters
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// rawText returns the text with which Mirth's source would start.
func (r *run) rawText() (string, error) {
	settings, p := r.Source, r.Payload
	if r.arrival.IsPart || r.Meta[message.MetaSource] == channelType {
		return textOf(p), nil
	}
	isRequest, isBinary := r.Meta[message.MetaMethod] != "", settings.Binary
	if binaryTypes, _ := settings.HTTPRequest.binaryTypes(); binaryTypes != nil && isRequest { // Check has tried it.
		media, _ := payload.ParseContentType(r.Meta[message.HeaderKey("content-type")])
		isBinary, _ = binaryTypes.MatchString(media) // It fails only under a time limit.
	}
	if _, parameters := payload.ParseContentType(p.ContentType); parameters["charset"] == "" || !isRequest {
		p.Charset = cmp.Or(p.Charset, settings.Charset)
	}
	text := textOf(p)
	if isBinary {
		text = commons.ChunkedBase64(p.Bytes)
	}
	if media, _ := payload.ParseContentType(p.ContentType); isRequest && media == formType {
		r.arrival.Form, r.arrival.IsOwn = text, true
	}
	if isRequest && settings.HTTPRequest.XML {
		return r.requestXML(text, isBinary)
	}
	return text, nil
}

func (r *run) requestXML(body string, isBinary bool) (string, error) {
	if strings.HasPrefix(r.Payload.ContentType, "multipart/") && !r.Source.HTTPRequest.WholeMultipart {
		return "", message.Problemf("the parts of a multipart request are not given as XML; turn mirth.http_request.whole_multipart on, and split the body in a script")
	}
	root, q := tree.NewElement("HttpRequest"), requestOf(r.Meta)
	if r.Source.HTTPRequest.Metadata {
		host, _, _ := net.SplitHostPort(r.Meta[message.MetaPeer])
		root.Append(tree.NewLeaf("RemoteAddress", host), tree.NewLeaf("RequestUrl", q.url), tree.NewLeaf("Method", q.method),
			tree.NewLeaf("RequestPath", q.query), tree.NewLeaf("RequestContextPath", q.path))
		if parameters := r.parametersOf(q); len(parameters.pairs) > 0 {
			root.Append(parameters.element("Parameters"))
		}
		root.Append(q.headers.element("Header"))
	}
	content := tree.NewLeaf("Content", body)
	if isBinary {
		content.SetAttribute(tree.Name{Local: "encoding"}, "Base64")
	}
	content.SetAttribute(tree.Name{Local: "multipart"}, "no")
	root.Append(content)
	return root.String(), nil
}

// fields are the headers or the parameters of a request, or the headers of a reply.
type fields struct {
	class string
	pairs [][2]string
}

const (
	headersClass    = UserPackage + ".MessageHeaders"
	parametersClass = UserPackage + ".MessageParameters"
)

// JavaClass implements [java.Object].
func (f *fields) JavaClass() string { return f.class }

func (f *fields) String() string { return f.byName().String() }

func (f *fields) add(name, text string) { f.pairs = append(f.pairs, [2]string{name, text}) }

func (f *fields) all(name string) *java.List {
	var texts []value
	for _, pair := range f.pairs {
		if pair[0] == name || f.class == headersClass && strings.EqualFold(pair[0], name) {
			texts = append(texts, pair[1])
		}
	}
	if texts == nil {
		return nil
	}
	return java.NewList(texts...)
}

func (f *fields) first(name string) value {
	if texts := f.all(name); texts != nil {
		return texts.Items[0]
	}
	return nil
}

func (f *fields) byName() *java.Map {
	lists := java.NewMap(java.HashMap)
	for _, pair := range f.pairs {
		if f.class == headersClass {
			pair[0] = strings.ToLower(pair[0])
		}
		lists.Put(pair[0], f.all(pair[0]))
	}
	return lists
}

func (f *fields) element(name string) *tree.Node {
	element := tree.NewElement(name)
	for _, pair := range f.pairs {
		element.Append(tree.NewLeaf(pair[0], pair[1]))
	}
	return element
}

// encodeFields returns what [java.Runtime.Encode] would for fields, which a plain run cannot ask.
func encodeFields(class string, texts map[string]string) json.RawMessage {
	parts := []string{class}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		parts = append(parts, name, texts[name])
	}
	encoded, _ := json.Marshal(parts) // Strings always encode.
	return encoded
}

// encodeLong is like encodeFields for a Long.
func encodeLong(n int64) json.RawMessage {
	return json.RawMessage(`["long","` + strconv.FormatInt(n, 10) + `"]`)
}

// entriesOf returns those of a Java map, of headers or of a script's object. Anything else has none.
func entriesOf(v value) (entries []*java.Entry) {
	switch v := v.(type) {
	case java.Mapping:
		return v.AsMap().Entries()
	case *fields:
		return v.byName().Entries()
	case *goja.Object:
		for _, key := range v.Keys() {
			entries = append(entries, &java.Entry{Name: key, Value: java.Unwrap(v.Get(key))})
		}
	}
	return entries
}

func requestClasses() (classes []*java.Class) {
	for class, noun := range map[string]string{headersClass: "Header", parametersClass: "Parameter"} {
		classes = append(classes, &java.Class{
			Name: class,
			Methods: java.Members{
				"get": (*fields).first, "get" + noun: (*fields).first, "get" + noun + "List": (*fields).all,
				"contains": func(f *fields, name string) bool { return f.all(name) != nil },
				"getKeys":  func(f *fields) *java.Set { return &java.Set{Class: "java.util.HashSet", Map: f.byName()} },
			},
			Save: func(v value) (parts []value) {
				for _, pair := range v.(*fields).pairs {
					parts = append(parts, pair[0], pair[1])
				}
				return parts
			},
			Restore: func(_ *java.Runtime, class string, parts []value) value {
				f := &fields{class: class}
				for pair := range slices.Chunk(parts, 2) {
					f.add(java.ToString(pair[0]), java.ToString(pair[1]))
				}
				return f
			},
		})
	}
	return classes
}
