package userutil_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/lang/mirth/e4x"
	"github.com/sluice-engine/sluice/internal/lang/mirth/java"
	"github.com/sluice-engine/sluice/internal/lang/mirth/java/library"
	"github.com/sluice-engine/sluice/internal/lang/mirth/userutil"
)

var catalog = java.NewCatalog(library.Classes(), userutil.Classes())

// evaluate returns the text of a script's value, or that of its error after an exclamation mark.
func evaluate(t *testing.T, script string) string {
	t.Helper()
	vm := goja.New()
	vm.SetTimeSource(func() time.Time { return time.Date(2024, time.March, 18, 9, 0, 0, 0, time.Local) })
	rt, xml := java.New(vm, catalog, java.Options{}), e4x.New(vm)
	rt.ImportPackage(userutil.Package)
	rt.ImportPackage(userutil.ServerPackage)
	globals := map[string]goja.Value{"msg": xml.Parse("<m><A>1</A><B>2</B><B>3</B></m>"), "hl7": vm.ToValue("MSH|^~\\&|A|B|C|D|||ADT^A01|7|P|2.3\r")}
	for _, name := range userutil.Functions() {
		globals[name] = userutil.Function(name, rt, xml)
	}
	for name, value := range globals {
		if err := vm.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	v, err := vm.RunString(script)
	if err != nil {
		return "!" + err.Error()
	}
	return v.String()
}

func TestResults(t *testing.T) {
	for _, c := range [][2]string{
		{`validate(msg.A, 'none') + validate(msg.Z, 'none') + validate(null) + validate(0, 'none')`, "1none0"},
		{`validate('', 'a.b', [['\\.', '-'], ['(a)-', '$1$1']])`, "aab"},
		{`typeof validate('a') + ' ' + typeof validate(3) + ' ' + validate(validate(''), 'none')`, "object number "},
		{`createSegment('B', msg).C = 'x'; createSegment('A', msg, 1); msg`, "<m><A>1</A><B><C>x</C></B><B>3</B><A/></m>"},
		{`createSegmentAfter('N', msg.B).C = 'x'; msg`, "<m><A>1</A><B>2</B><N><C>x</C></N><B>3</B></m>"},
		{`[msg.B, [1], validate('abc'), {}, null].map(getArrayOrXmlLength)`, "2,1,3,0,0"},
		{`JSON.stringify([newStringOrUndefined(1), newNumberOrUndefined('2'), newBooleanOrUndefined(''), newStringOrUndefined(null)])`, `["1",2,false,null]`},

		{`DateUtil.convertDate('yyyyMMdd', 'dd MMM yy', '20240230')`, "01 Mar 24"},
		{`DateUtil.getCurrentDate('yyyyMMddHH') + DateUtil.formatDate(' HH', new Date())`, "2024031809 09"},
		{`ACKGenerator.generateAckResponse(hl7, 'CA', null)`, "MSH|^~\\&|C|D|A|B|20240318090000||ACK|20240318090000|P|2.3\rMSA|CA|7\r"},
		{`new ACKGenerator().generateAckResponse(hl7, false, 'AE', 'No', 'yy', 'PV1')`, "MSH|^~\\&|C|D|A|B|24||ACK|24|P|2.3\rMSA|AE|7|No\rERR|PV1\r"},
		{`UUIDGenerator.getUUID().length()`, "36"},
		{`Lists.list('a').append(1) + ' ' + Maps.map('k', 'v').add('a', Lists.list().size())`, "[a, 1.0] {a=0.0, k=v}"},
		{`HTTPUtil.parseHeaders('A: 1\r\n 2\r\nB:x\r\n\r\nC: 3')`, "{A=1 2, B=x}"},
		{`HashUtil.generate('abc').slice(0, 8) + HashUtil.generate('abc', 'UTF-8', 'MD5').slice(0, 8)`, "ba7816bf90015098"},

		{`var s = SerializerFactory.getSerializer('hl7v2'); s.fromXML(s.toXML(hl7)) == hl7`, "true"},
		{`SerializerFactory.getSerializer('HL7V2').getMetaDataFromMessage(hl7).get('mirth_type')`, "ADT-A01"},
		{`var p = SerializerFactory.getDefaultSerializationProperties('DELIMITED'); p.put('columnDelimiter', '\\t');
		  var s = SerializerFactory.getSerializer('DELIMITED', p, {columnDelimiter: ';'}); s.fromXML(s.toXML('a\tb'))`, "a;b\n"},
		{`SerializerFactory.getSerializer('JSON').toXML('{}')`, "null"},

		{`XmlUtil.encode('<é\n>') + XmlUtil.decode('&euro;') + XmlUtil.decode('&#x41;') + XmlUtil.decode('&lt;b')`, "&lt;&#233;&#10;&gt;€A"},
		{`XmlUtil.transform(msg, '<r xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" n="{format-number(sum(//B), \'T00.0\')}"/>')`,
			`<?xml version="1.0" encoding="UTF-8"?><r n="T05.0"/>`},
		{`XmlUtil.prettyPrint('<a z="1" b="2"> <b>x</b>t<c/></a>')`, "<a b=\"2\" z=\"1\">\n    <b>x</b>\n    t\n    <c/>\n</a>\n"},
		{`XmlUtil.toJson('<a id="1"><b>007</b><c/><b>1.50</b><b>1e3</b><d k="v">true</d></a>')`, `{"a":{"@id":"1","b":["007",1.50,1E+3],"c":null,"d":{"@k":"v","$":true}}}`},
		{`XmlUtil.toJson('<p:a xmlns:p="u" p:k="2">t</p:a>')`, `{"a":{"@xmlnsprefix":"p","@xmlns:p":"u","@k":{"@xmlnsprefix":"p","$":2},"$":"t"}}`},
		{`XmlUtil.toJson('<a><b>1</b><b/></a>', true, false, true, true)`, "{\n\t\"a\" : {\n\t\t\"b\" : [ \"1\", null ]\n\t}\n}"},
		{`XmlUtil.toJson('<a k="1"><b>1</b></a>', true, true, false, true, true, true)`, `{"a":{"@k":[{"$":1}],"b":[{"$":1}]}}`},
		{`JsonUtil.toXml('{"a":{"b":[1.50,null],"@k":"<"}}')`, `<?xml version="1.0" ?><a k="&lt;"><b>1.5</b><b></b></a>`},
		{`JsonUtil.toXml('{"a":{"@xmlnsprefix":"p","@xmlns:p":"u","b":[1]}}', true, true)`,
			"<?xml version=\"1.0\" ?>\n<p:a xmlns:p=\"u\">\n\t<?xml-multiple b?>\n\t<b>1</b>\n</p:a>\n"},
		{`JsonUtil.prettyPrint('{"a":[1e3,{}],"b":[]}') + JsonUtil.prettyPrint('{a')`, "{\n  \"a\" : [\n    1000.0,\n    { }\n  ],\n  \"b\" : [ ]\n}{a"},
		{`JsonUtil.escape('"é/\n')`, `\"\u00E9\/\n`},
	} {
		if got := evaluate(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestErrors(t *testing.T) {
	for script, want := range map[string]string{
		`DateUtil.getDate('yyyyMMdd', 'soon')`:                                    "ParseException",
		`SerializerFactory.getSerializer('DICOM')`:                                "not supported",
		`SerializerFactory.getSerializer('HL7V2', {useStrictParser: true}, null)`: "strict HL7 parser",
		`ACKGenerator.generateAckResponse(hl7, true, 'AA', '', 'yy', '')`:         "strict HL7 parser",
		`XmlUtil.toJson('<a>t<b/></a>')`:                                          "both text and elements",
		`JsonUtil.toXml('{"a":1,"b":2}')`:                                         "one root",
		`JsonUtil.toXml('{"p:a":1}')`:                                             "not bound",
	} {
		if got := evaluate(t, script); !strings.HasPrefix(got, "!") || !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want an error with %q", script, got, want)
		}
	}
}
