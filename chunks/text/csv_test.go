package text

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestUntidyTablesGiveTheCleanResult(t *testing.T) {
	const clean = "id,name\n1,Zoë\n2,b\n"
	wide, _ := utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(clean)
	var examples []example
	for name, content := range map[string]string{
		"clean": clean, "semicolons": "id;name\n1;Zoë\n2;b\n", "tabs": "id\tname\n1\tZoë\n2\tb\n", "bars": "id|name\n1|Zoë\n2|b\n",
		"sep line": "sep=:\r\nid:name\r\n1:Zoë\r\n2:b\r\n", "byte order mark": "\ufeff\"id\",name\n1,Zoë\n2,b\n",
		"CR": "id,name\r1,Zoë\r2,b\r", "CRCRLF": "id,name\r\r\n1,Zoë\r\r\n2,b\r\r\n", "mixed ends": "id,name\r\n1,Zoë\n2,b",
		"UTF-16LE": utf16(clean, unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(clean, unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE unmarked": utf16(clean, unicode.LittleEndian, unicode.IgnoreBOM), "UTF-32": wide,
		"UTF-16BE unmarked": utf16(clean, unicode.BigEndian, unicode.IgnoreBOM), "Windows-1252": "id,name\n1,Zo\xeb\n2,b\n",
		"title": "Sales report\n\n" + clean, "padded title": "Sales report,\n,\n" + clean, "dated title": "Sales\n2024-01-31\n" + clean,
		"comments": "# Exported: 2024-01-31, by me\n# Source: x\n" + clean, "blank rows": "\nid,name\n\n1,Zoë\n   \n,\n2,b\n\n,\n",
		"padded names": " id , name \n1,Zoë\n2,b\n", "padded cells": "id, name\n1, \"Zoë\"\n2, b\n", "aligned": "id | name\n1  | Zoë\n2  | b\n",
		"trailing delimiters": "id,name,\n1,Zoë,\n2,b,\n", "trailing in rows": "id,name\n1,Zoë,\n2,b,\n",
		"Ctrl-Z": clean + "\x1a", "NUL padding": "id,name\n1,Zoë\n2,\"b\"\x00\x00\x00", "all quoted": "\"id\";\"name\"\n\"1\";\"Zoë\"\n\"2\";\"b\"\n",
	} {
		examples = append(examples, example{name: name, content: content, rows: `{'id':'1','name':'Zoë'} {'id':'2','name':'b'}`})
	}
	checkExamples(t, examples)
}

func TestCells(t *testing.T) {
	checkExamples(t, []example{
		{name: "quoted newline", content: "id,note\n1,\"top\n99,fake\"\n2,ok\n", rows: `{'id':'1','note':'top\n99,fake'} {'id':'2','note':'ok'}`},
		{name: "quoted CRLF", content: "id,note\r\n1,\"a\r\nb\"\r\n", rows: `{'id':'1','note':'a\r\nb'}`},
		{name: "NULL and empty", content: "id,a,b\n1,,\"\"\n", rows: `{'id':'1','a':null,'b':''}`},
		{name: "short and long", content: "id,a\n1\n2,x,y\n3,z\n", rows: `{'id':'1','a':null} {'id':'2','a':'x','column3':'y'} {'id':'3','a':'z'}`},
		{name: "all rows long", content: "id,column3\n1,x,y\n2,z,w\n", rows: `{'id':'1','column3':'x','column3_2':'y'} {'id':'2','column3':'z','column3_2':'w'}`},
		{name: "names", content: ",id,id,id_2\n0,1,2,3\n", rows: `{'column1':'0','id':'1','id_3':'2','id_2':'3'}`},
		{name: "empty name over words", content: "a,,c\nx,y,z\np,q,r\n", rows: `{'a':'x','column2':'y','c':'z'} {'a':'p','column2':'q','c':'r'}`},
		{name: "stray quotes", content: "id,a,b\n1,5\" disk,x\n2,\"Hi\" she said,\"y\"\n3,\"say \"hi\", ok\",z\n",
			rows: `{'id':'1','a':'5\' disk','b':'x'} {'id':'2','a':'\'Hi\' she said','b':'y'} {'id':'3','a':'say \'hi\', ok','b':'z'}`},
		{name: "backslashes", content: "id,a\n1,\"{\\\"k\\\":1,\\\"j\\\":2}\"\n2,\"c:\\\"\n", rows: `{'id':'1','a':'{\'k\':1,\'j\':2}'} {'id':'2','a':'c:\\'}`},
		{name: "unclosed at the end", content: "id,a\n1,\"x\n2,y\n", rows: `{'id':'1','a':'\'x'} {'id':'2','a':'y'}`, fault: "line 2 opens a quote"},
		{name: "unclosed before a quote", content: "id,a\n1,\"x\n2,\"y\"\n", rows: `{'id':'1','a':'\'x'} {'id':'2','a':'y'}`, fault: "--quote none"},
		{name: "no quotes", content: "id\ta\n1\t\"x\n", rows: `{'id':'1','a':'\'x'}`, opts: chunks.Options{Quote: "none"}},
		{name: "Hive", content: "1\x01\\N\x01\"a\n2\x01b\x01c\n", rows: `{'column1':'1','column2':null,'column3':'\'a'} {'column1':'2','column2':'b','column3':'c'}`},
		{name: "decimal commas", content: "id;x\n1;1,5\n2;2,5\n", rows: `{'id':'1','x':'1,5'} {'id':'2','x':'2,5'}`},
		{name: "one column of decimal commas", content: "x\n1,5\n2,5\n", rows: `{'x':'1,5'} {'x':'2,5'}`},
		{name: "other script", content: "id,a\n1,\xcf\xf0\xe8\xe2\xe5\xf2\n", rows: `{'id':'1','a':'Ïðèâåò'}`, fault: "--encoding"},
		{name: "named encoding", content: "id,a\n1,\xcf\xf0\xe8\xe2\xe5\xf2\n", rows: `{'id':'1','a':'Привет'}`, opts: chunks.Options{Encoding: "cp1251"}},
		{name: "astral UTF-16", content: utf16("id,a\n1,😀\n2,語\n", unicode.LittleEndian, unicode.UseBOM), rows: `{'id':'1','a':'😀'} {'id':'2','a':'語'}`},
	})
}

func TestHeaders(t *testing.T) {
	const ab = `{'a':'1','b':'x'} {'a':'2','b':'y'}`
	const agents = "17,Firefox (X11; Linux)\n18,Edge (NT; Win)\n"
	checkExamples(t, []example{
		{name: "one column", content: "id\n1\n2", rows: `{'id':'1'} {'id':'2'}`},
		{name: "one column of codes", content: "ticket\nk1\nk2\n", rows: `{'ticket':'k1'} {'ticket':'k2'}`},
		{name: "one column of words", content: "fruit\napple\n", rows: `{'line':'fruit'} {'line':'apple'}`},
		{name: "a title with a year above words", content: "Report,2024\nwho,where,what\nann,paris,tea\n", rows: `{'who':'ann','where':'paris','what':'tea'}`},
		{name: "a comment with a comma", content: "# exported by tool, v2\nid,v\nk1,a\n", rows: `{'id':'k1','v':'a'}`},
		{name: "a title above short rows", content: "Big,Sub\nid,a,b\nk1,x\nk2,y\n", rows: `{'id':'k1','a':'x','b':null} {'id':'k2','a':'y','b':null}`},
		{name: "a log is no table of one column", content: "start\nabc-1\n", file: "f.log", rows: `{'line':'start'} {'line':'abc-1'}`},
		{name: "a log with commas", content: "started, abc-1\nstopped, abc-2\n", file: "f.log", rows: `{'line':'started, abc-1'} {'line':'stopped, abc-2'}`},
		{name: "a log below a banner", content: "Starting\n2024-01-01 12:00:00,123 INFO a\n2024-01-01 12:00:01,123 INFO b\n",
			rows: `{'line':'Starting'} {'line':'2024-01-01 12:00:00,123 INFO a'} {'line':'2024-01-01 12:00:01,123 INFO b'}`},
		{name: "a rotated log", content: "start\nabc-1\n", file: "f.log.2.gz", rows: `{'line':'start'} {'line':'abc-1'}`},
		{name: "a log with one comma a line", content: "cache miss,k1\nretry,gave up\n", file: "f.log", rows: `{'line':'cache miss,k1'} {'line':'retry,gave up'}`},
		{name: "a table under a log's name", content: "Sent By,Size\nann,5\n", file: "f.log", rows: `{'Sent By':'ann','Size':'5'}`},
		{name: "a title above an empty column", content: "Sales,\n\nref,done\n17,\n18,\n", rows: `{'ref':'17','done':null} {'ref':'18','done':null}`},
		{name: "titles above no header", content: "Orders\nExported today\n17|ann\n18|bob\n", file: "f.csv", fault: "--header none"},
		{name: "random ids first", content: "X0X5b6s1st\n096qr6r873\n", file: "f.csv", fault: "looks like data"},
		{name: "one serial number", content: "ORD-804510230\n", file: "f.csv", fault: "looks like data"},
		{name: "semicolons in every row", content: agents, file: "f.csv", fault: "looks like data"},
		{name: "semicolons in every row, --columns", content: agents, opts: chunks.Options{Columns: []string{"a", "b"}},
			rows: `{'a':'17','b':'Firefox (X11; Linux)'} {'a':'18','b':'Edge (NT; Win)'}`},
		{name: "semicolons in every row, --header none", content: "17,\"a;b\",x\n18,\"c;d\",y\n", opts: chunks.Options{Header: "none"},
			rows: `{'column1':'17','column2':'a;b','column3':'x'} {'column1':'18','column2':'c;d','column3':'y'}`},
		{name: "junk under a format's name", content: "this is not a parquet file", file: "f.parquet", fault: "its name ends in .parquet"},
		{name: "one column of words, by name", content: "fruit\napple\n", file: "f.CSV", rows: `{'fruit':'apple'}`},
		{name: "one column with a comma", content: "name\nann\nbob\nSmith,John\n", rows: `{'name':'ann'} {'name':'bob'} {'name':'Smith','column2':'John'}`},
		{name: "ids alone", content: "17\n18\n", rows: `{'line':'17'} {'line':'18'}`},
		{name: "words", content: "a,b\nx,y\n", rows: `{'a':'x','b':'y'}`},
		{name: "spaced names", content: "First Name,Home Town\nAnn Lee,New York\n", rows: `{'First Name':'Ann Lee','Home Town':'New York'}`},
		{name: "years", content: "region,2023,2024\nnorth,5,6\n", rows: `{'region':'north','2023':'5','2024':'6'}`},
		{name: "title over words", content: "Staff\nwho,where\nann,rome\n", rows: `{'who':'ann','where':'rome'}`},
		{name: "two header rows", content: "Details,,Values\na,b,c\n1,x,5\n2,y,6\n", rows: `{'a':'1','b':'x','c':'5'} {'a':'2','b':'y','c':'6'}`},
		{name: "no rows", content: "id,name\n"},
		{name: "empty", content: ""},
		{name: "blank", content: "\ufeff\n\n"},
		{name: "numbers first", content: "1,x\n2,y\n", fault: "line 1 looks like data"},
		{name: "codes first", content: "k1,x\nk2,y\n", fault: "--columns"},
		{name: "repeats first", content: "ann,admin\nbob,admin\n", fault: "--header none"},
		{name: "GUID first", content: "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d,x\n", fault: "looks like data"},
		{name: "short row first", content: "5\nann,bob\n6,cy\n7,di\n", file: "f.csv", fault: "looks like data"},
		{name: "title or header", content: "p,q\nann,rome,it\nbob,oslo,no\n", fault: "line 1 or line 2"},
		{name: "title as wide", content: "Exported,2024-01-31\nid,name\n1,x\n", fault: "line 1 or line 2"},
		{name: "group names as wide", content: "Details,Values\nsku,kg\nk1,5\n", fault: "line 1 or line 2"},
		{name: "missing values first", content: "p,q\nNA,NA\n1,5\n", rows: `{'p':'NA','q':'NA'} {'p':'1','q':'5'}`},
		{name: "header or title", content: "id,name\nabc,ann,x\n1,b,y\n2,c,z\n", fault: "line 1 or line 2"},
		{name: "a usual name recurs", content: "ann,user\nbob,user\n", fault: "looks like data"},
		{name: "a name recurs", content: "a,b\na,1\n", rows: `{'a':'a','b':'1'}`},
		{name: "digits in names", content: "md5\n1a2b3c4d5e6f4a7b8c9d\n", rows: `{'md5':'1a2b3c4d5e6f4a7b8c9d'}`},
		{name: "spaced names and no rows", content: "Order ID,Customer Name\n"},
		{name: "tabs in cells", content: "id;a\n0;x\t\ty\n1;z\t\n", rows: `{'id':'0','a':'x\t\ty'} {'id':'1','a':'z\t'}`},
		{name: "two delimiters", content: "a,b;c\nx,y;z\n", fault: "--delimiter"},
		{name: "--delimiter", content: "a,b;c\nx,y;z\n", opts: chunks.Options{Delimiter: ";"}, rows: `{'a,b':'x,y','c':'z'}`},
		{name: "--delimiter for other files", content: "a,b\n1,x\n2,y\n", opts: chunks.Options{Delimiter: "tab"}, rows: ab},
		{name: "--columns", content: "1,x\n2,y\n", opts: chunks.Options{Columns: []string{"a", "b"}}, rows: ab},
		{name: "--columns for other files", content: "a,b\n1,x\n2,y\n", opts: chunks.Options{Columns: []string{"c", "d"}}, rows: ab},
		{name: "--header none", content: "p,q\n", opts: chunks.Options{Header: "none"}, rows: `{'column1':'p','column2':'q'}`},
		{name: "--header 1", content: "1,x\n2,y\n", opts: chunks.Options{Header: "1"}, rows: `{'1':'2','x':'y'}`},
		{name: "--header 3", content: "p,q\n\na,b\n1,x\n2,y\n", opts: chunks.Options{Header: "3"}, rows: ab},
		{name: "--header 2 for other files", content: "a,b\n1,x\n2,y\n", opts: chunks.Options{Header: "2"}, rows: ab},
		{name: "--input-format lines", content: "a,b\n", opts: chunks.Options{Format: "lines"}, rows: `{'line':'a,b'}`},
		{name: "--input-format csv", content: "fruit\napple\n", opts: chunks.Options{Format: "csv"}, rows: `{'fruit':'apple'}`},
	})
}

func TestHeaderAloneTellsColumns(t *testing.T) {
	sink, err := chunktest.Scan(Format, []byte("id,name\n"), chunks.Options{})
	if err != nil || len(sink.Fields) != 2 || sink.Fields[1].Name != "name" || len(sink.Chunks) != 0 {
		t.Fatalf("got %+v, %v", sink, err)
	}
}

func TestLongLastRowAndLateEncoding(t *testing.T) {
	long := strings.Repeat("6", 700_000)
	for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
		content := strings.Join([]string{"id", "1", "2", "3", "4", "5", long, "caf\xe9" + long}, end)
		rows := chunktest.JSON(chunktest.Check(t, Format, []byte(content), chunks.Options{ChunkBytes: 4}))
		if len(rows) != 7 || rows[4] != `{"id":"5"}` || rows[5] != `{"id":"`+long+`"}` || rows[6] != `{"id":"café`+long+`"}` {
			t.Errorf("with %q: %.20q", end, rows)
		}
	}
}

func TestLocale(t *testing.T) {
	for _, c := range []struct {
		content string
		opts    chunks.Options
		want    value.Locale
	}{
		{content: "a,b\nx,1.234\n", want: value.DecimalPoint},
		{content: "a;b\nx;1.234\n", want: value.DecimalPoint | value.DecimalComma},
		{content: "a;b\nx;1,234\n", opts: chunks.Options{Decimal: "comma", DateOrder: "mdy"}, want: value.DecimalComma | value.MonthFirst},
		{content: "a;b\n31/01/2024;12,5\n", want: value.DecimalComma | value.DayFirst},
		{content: "a;b\n1/31/2024 10:00;1.234,5\n", want: value.DecimalComma | value.MonthFirst},
		{content: "a;b\n31/01/2024;12,5\n01/31/2024;12.5\n", want: value.DecimalPoint | value.DecimalComma},
		{content: "a,b\nx,\"12,5\"\n", want: value.DecimalComma},
		{content: "a;b\n10.0.0.1;1.2.3\n", want: value.DecimalPoint | value.DecimalComma},
	} {
		if got := chunktest.Check(t, Format, []byte(c.content), c.opts)[0].Items()[1].Locale(); got != c.want {
			t.Errorf("%q has locale %04b, not %04b", c.content, got, c.want)
		}
	}
}

func TestCorpus(t *testing.T) {
	for _, path := range chunktest.Corpus(t, "csv/csvs/*.csv") {
		var got, want []map[string]string
		answer := filepath.Join(filepath.Dir(path), "..", "json", strings.TrimSuffix(filepath.Base(path), "csv")+"json")
		rows := chunktest.JSON(chunktest.Check(t, Format, chunktest.ReadFile(t, path), chunks.Options{ChunkBytes: 1}))
		if json.Unmarshal(chunktest.ReadFile(t, answer), &want) != nil || json.Unmarshal([]byte("["+strings.Join(rows, ",")+"]"), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %v, not %v", path, rows, want)
		}
	}
}
