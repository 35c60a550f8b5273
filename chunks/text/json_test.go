package text

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

func quoted(text string) string { return strings.ReplaceAll(text, "'", `"`) }

func checkJSON(t *testing.T, examples []example) {
	for i := range examples {
		examples[i].content = quoted(examples[i].content)
	}
	checkExamples(t, examples)
}

// otherFilesFlags are flags for tables, which must not change JSON or logs.
var otherFilesFlags = chunks.Options{Format: "csv", Delimiter: "space", Header: "none", Columns: []string{"p"}, Encoding: "utf-16"}

func TestJSONLayoutsGiveTheSameRows(t *testing.T) {
	const lines = "{'id':1}\n{'id':2,'a':[{'b':'}'}]}\n"
	var examples []example
	for name, content := range map[string]string{
		"lines": lines, "CRLF": "{'id':1}\r\n\r\n {'id':2,'a':[{'b':'}'}]} \r\n", "byte order mark": "\ufeff" + lines,
		"joined": "{'id':1}{'id':2,'a':[{'b':'}'}]}", "commas": "{'id':1},\n{'id':2,'a':[{'b':'}'}]},\n",
		"array": "[{'id':1},{'id':2,'a':[{'b':'}'}]}]", "arrays": "[{'id':1}]\n[]\n[{'id':2,'a':[{'b':'}'}]}]\n",
		"indented":   "[\n  {\n    'id': 1\n  },\n  {\n    'id': 2,\n    'a': [{'b': '}'}]\n  }\n]\n",
		"CloudTrail": "{'Records':[{'id':1},{'id':2,'a':[{'b':'}'}]}]}", "padded": lines + "\x00\x00\x1a",
		"trails":   "{ 'Records' : [ {'id':1} ] }{'Records':[]}\n{'Records':[{'id':2,'a':[{'b':'}'}]}]}",
		"sequence": "\x1e{'id':1}\n\x1e{'id':2,'a':[{'b':'}'}]}\n", "UTF-16": utf16(lines, unicode.LittleEndian, unicode.UseBOM),
	} {
		const want = `{'id':1} {'id':2,'a':[{'b':'}'}]}`
		examples = append(examples, example{name: name, content: content, rows: want},
			example{name: name + " beside tables", content: content, rows: want, opts: otherFilesFlags, file: "a.csv"})
	}
	checkJSON(t, examples)
}

func TestJSONRecords(t *testing.T) {
	checkJSON(t, []example{
		{name: "as written", content: "{'a':71000000000000000001,'b':1.50E+3,'c':'\\u00e9'}", rows: `{'a':71000000000000000001,'b':1.50E+3,'c':'\u00e9'}`},
		{name: "Windows-1252", content: "{'a':'caf\xe9'}", rows: `{'a':'café'}`},
		{name: "array of scalars", content: "[1, 'a', null, [2]]", rows: `{'value':1} {'value':'a'} {'value':null} {'value':[2]}`},
		{name: "lines of arrays", content: "[1,2]\n[3]\n", rows: `{'value':[1,2]} {'value':[3]}`},
		{name: "a scalar among objects", content: "{'a':1}\n7\n{'a':2}", rows: `{'a':1} {'value':7} {'a':2}`},
		{name: "scalars by flag", content: "7\n'a'\n", opts: chunks.Options{Format: "json"}, rows: `{'value':7} {'value':'a'}`},
		{name: "Records and more", content: "{'Records':[{'a':1}],'id':2}\n{'id':3,'Records':[{'a':1}]}\n{'Records':[4]}",
			rows: `{'Records':[{'a':1}],'id':2} {'id':3,'Records':[{'a':1}]} {'Records':[4]}`},
		{name: "CloudWatch", content: "{'logGroup':'g','logEvents':[{'id':'1','message':'m'},{'id':'2'}],'owner':'o'}" +
			"{'messageType':'CONTROL_MESSAGE','logGroup':'','logEvents':[{'id':''}]}",
			rows: `{'logGroup':'g','owner':'o','id':'1','message':'m'} {'logGroup':'g','owner':'o','id':'2'} {'messageType':'CONTROL_MESSAGE','logGroup':'','id':''}`},
		{name: "logEvents in ordinary records", content: "{'logEvents':[{'id':1}]}{'owner':1,'logGroup':2,'logEvents':[]}{'id':1,'owner':1,'logGroup':2,'logEvents':[{'id':2}]}",
			rows: `{'logEvents':[{'id':1}]} {'owner':1,'logGroup':2,'logEvents':[]} {'id':1,'owner':1,'logGroup':2,'logEvents':[{'id':2}]}`},
	})
}

func TestJSONTakesPythonsNumbers(t *testing.T) {
	const record = `{"a":NaN,"b":[Infinity,-Infinity]}`
	if rows := chunktest.Check(t, Format, []byte(record), chunks.Options{}); len(rows) != 1 || string(rows[0].Bytes()) != record {
		t.Fatalf("got %v", rows)
	}
}

func TestBadJSONLosesNoOtherRecord(t *testing.T) {
	const both = `{'a':1} {'a':3}`
	checkJSON(t, []example{
		{name: "text", content: "{'a':1}\noops\n[404] gone\n{'a':3}\n", rows: both, fault: "line 2 is not valid JSON (the first of 2 bad"},
		{name: "first line", content: "starting\n{'a':1}\n{'a':3}\n", rows: both, fault: "line 1 "},
		{name: "cut in a string", content: "{'a':1}\n{'a':'x\n{'a':3}\n", rows: both, fault: "line 2 "},
		{name: "cut before a value", content: "{'a':1}\n{'a':\n{'a':3}\n", rows: both, fault: "line 2 "},
		{name: "cut in an array", content: "{'a':1}\n{'a':[\n{'a':3}\n", rows: both, fault: "line 2 "},
		{name: "cut at the end", content: "{'a':1}\n{'a':3}\n{'a'", rows: both, fault: "line 3 has a JSON record that is cut short"},
		{name: "joined", content: "{'a':1}{'a':,}{'a':3}", rows: both, fault: "line 1 "},
		{name: "in an array", content: "[{'a':1},{'b':[{'c':1},{'c':2},]},{'a':3}]", rows: both, fault: "line 1 "},
		{name: "indented", content: "[\n {\n  'a': 1\n },\n {\n  'b': {'c':1}\n  'd': 2\n },\n {\n  'a': 3\n }\n]", rows: both, fault: "line 5 is not valid JSON (1 bad"},
		{name: "array cut short", content: "{'Records':[{'a':1},{'a':3}", rows: both, fault: "truncated"},
		{name: "one of many arrays cut short", content: "[{'a':1},{'a\n[{'a':3}]\n", rows: both, fault: "line 1 "},
		{name: "comma after Records", content: "{'Records':[{'a':1},{'a':3}],}", rows: both, fault: "after its Records"},
		{name: "only record", content: "{'a':1,}", fault: "line 1 is not valid JSON"},
		{name: "too deep", content: "{'a':1}\n" + strings.Repeat("{'a':", 1001) + "1" + strings.Repeat("}", 1001) + "\n{'a':3}", rows: both, fault: "limit of 1000 levels"},
	})
}

func TestMembersAfterLongRecordsAreARow(t *testing.T) {
	content := `{"Records":[` + strings.Repeat(`{"a":"`+strings.Repeat("x", 1000)+`"},`, 1500) + `{"a":2}], "next":"t"}`
	rows := chunktest.JSON(chunktest.Check(t, Format, []byte(content), chunks.Options{ChunkBytes: 100_000}))
	if len(rows) != 1502 || rows[1500] != `{"a":2}` || rows[1501] != `{"next":"t"}` {
		t.Fatalf("got %d rows, ending in %.40s", len(rows), rows[len(rows)-1])
	}
}
