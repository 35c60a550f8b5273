package text

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
)

const (
	balancerLine = `https 2025-03-01T10:15:00.186641Z app/lb/50dc 192.0.2.1:2817 10.0.0.1:80 0.086 0.048 -1 200 - 0 57 ` +
		`"GET https://a.example:443/?q=1,2 HTTP/1.1" "curl \"x\" 7" ECDHE TLSv1.2 arn:tg "Root=1-58337281-1d84f3d73c47ec4e58577259" ` +
		`"a.example" "-" 1 2025-03-01T10:14:59.364000Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-" TID_ab12`
	bucketLine = `79a59df9 shop [03/Mar/2025:10:15:00 +0000] 192.0.2.3 - 3E57427F3EXAMPLE REST.GET.OBJECT a%20b ` +
		`"GET /shop/a%20b HTTP/1.1" 200 - 113 113 7 - - "Agent "x y" 1.0" - s9lz+Hr/Yr= SigV4 ECDHE AuthHeader shop.s3 TLSv1.2 - Yes eu-west-1`
)

func TestLogsOfAWS(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		want    []map[string]any // some of each row's columns
	}{
		"ALB": {balancerLine + "\n" + balancerLine + ` "new one" two` + "\n" + balancerLine[:130] + "\nwhat, is this?\n", []map[string]any{
			{"client:port": "192.0.2.1:2817", "target_status_code": nil, "user_agent": `curl \"x\" 7`, "chosen_cert_arn": nil, "conn_trace_id": "TID_ab12"},
			{"trace_id": "Root=1-58337281-1d84f3d73c47ec4e58577259", "column31": "new one", "column32": "two"},
			{"elb": "app/lb/50dc", "line": balancerLine[:130]},
			{"type": nil, "line": "what, is this?"},
		}},
		"S3": {bucketLine + "\n", []map[string]any{{
			"time": "03/Mar/2025:10:15:00 +0000", "requester": nil, "request_id": "3E57427F3EXAMPLE", "referer": nil,
			"user_agent": `Agent "x y" 1.0`, "host_id": "s9lz+Hr/Yr=", "acl_required": "Yes", "column27": "eu-west-1",
		}}},
		"CloudFront": {strings.Repeat("#Version: 1.0\n#Fields: date cs(Host) x-edge-request-id\n2025-03-01\t-\taB==\tx y\n", 2), []map[string]any{
			{"date": "2025-03-01", "cs(Host)": nil, "x-edge-request-id": "aB==", "column4": "x y"}, {"date": "2025-03-01"},
		}},
		"VPC": {"version interface-id srcaddr log-status\n2 eni-1 2001:db8::1 OK\n2 eni-2 - NODATA\n", []map[string]any{
			{"interface-id": "eni-1", "srcaddr": "2001:db8::1"}, {"srcaddr": nil, "log-status": "NODATA"},
		}},
	} {
		for _, opts := range []chunks.Options{{}, {ChunkBytes: 1}, otherFilesFlags} {
			_, rows, fault := scanAndRead(t, chunks.InMemory("", gzipped(c.content)), opts)
			if len(rows) != len(c.want) || fault != "" {
				t.Fatalf("%s gave %v and the fault %q", name, rows, fault)
			}
			for i, want := range c.want {
				var got map[string]any
				if err := json.Unmarshal([]byte(rows[i]), &got); err != nil {
					t.Fatal(err)
				}
				for column, cell := range want {
					if found, ok := got[column]; !ok || found != cell {
						t.Errorf("%s: %s is not %v in %s", name, column, cell, rows[i])
					}
				}
			}
		}
	}
	checkExamples(t, []example{{name: "fields that change", content: "#Fields: a\n1\n#Fields: b\n2\n", rows: `{'a':'1'}`, fault: "line 3 names other fields"}})
}

func TestOtherTextIsLines(t *testing.T) {
	for _, content := range []string{
		"Hello, world\nThis is a note, and it has commas.\nGoodbye, then\n",
		"It was late, and the shop was shut.\nWe left, and went home.\n",
		"hello, world\n",
		"error: foo,bar\nwarn: baz,qux\n",
		"Enable AccessLog for ELB: app/lb/50dc at 2025-03-01T10:15:00.186Z\n",
		"2025-03-01 10:15:00,123 INFO started\n2025-03-01 10:15:01,456 WARN slow\n",
		"2025-03-01 10:15:00,123 started\n2025-03-01 10:15:01,456 stopped\n",
		"2025-03-01 10:15:00 | INFO | started\n2025-03-01 10:15:01 | ERROR | failed\n",
		"2025-03-01T10:15:00Z\tINFO\tstarted\n2025-03-01T10:15:01Z\tINFO\tdone\n",
		"[2025-03-01 10:15:00] got 1,2,3\n[2025-03-01 10:15:01] got 4,5,6\n",
		"[1] [2] started\n[3] stopped\n",
		"[INFO] a, b\n[INFO] c, d\n",
		"{main} started\n{pool-1} stopped\n",
		"{'a': 1}\n{'a': 2}\n",
		"{\"a\":1} took 5ms\n{\"a\":2} took 6ms\n",
		"user=ann,op=get\nuser=bob,op=put\n",
		"Mar  3 10:15:00 host sshd[1]: Accepted key for ann, port 22\nMar  3 10:15:01 host sshd[1]: Closed; bye, ann\n",
		`192.0.2.1 - - [03/Mar/2025:10:15:00 +0000] "GET /a.html HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux) (KHTML, like Gecko)"` + "\n",
		"Starting\nrequest 17 took 5 ms\nrequest 18 failed: no route, giving up\n",
		"Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n  File \"b.py\", line 2, in f\nValueError: bad id\n",
		"processed request for user id\nprocessed another, slowly\n",
		"web\tclosed req-26514\n",
		"closed,by req-26514\nretry,for req-37091\n",
		"Starting\nweb\tgot 1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d\n",
		"2025/03/01 10:00:00 closed for {\"id\":\"k1\",\"a\":1}\n",
		"ready, listening\n<e>a,b</e>\n<f>c,d</f>\n",
		"ORC files are read\nBZh is not a header here\n",
	} {
		sink, rows, fault := scanAndRead(t, chunks.InMemory("", []byte(content)), chunks.Options{ChunkBytes: 1})
		text := ""
		for _, row := range sink.Rows {
			if len(row.Names()) == 1 && row.Names()[0] == "line" {
				text += string(row.Items()[0].Bytes()) + "\n"
			}
		}
		if text != content || fault != "" {
			t.Errorf("%q gave %v and the fault %q", content, rows, fault)
		}
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"PK\x03\x04\x14\x00a.csv":               "a zip archive",
		"PK\x03\x04\x14\x00[Content_Types].xml": "xlsx",
		"BZh91AY&SY\x93\xe4":                    "bzip2",
		"\xfd7zXZ\x00\x00":                      "xz",
		"\xff\x06\x00\x00sNaPpY":                "snappy",
		"\x04\x22\x4d\x18d@":                    "lz4",
		"Obj\x01\x04\x16avro.schema":            "Avro",
		"PAR1\x15\x04\x15":                      "truncated",
		string(gzipped("PAR1\x15\x00PAR1")):     "a Parquet file inside a compressed one",
		"\x7fELF\x02\x01\x01\x00\x00\x05\x06\n": "binary data",
	} {
		if _, rows, fault := scanAndRead(t, chunks.InMemory("a.csv", []byte(content)), chunks.Options{}); len(rows) > 0 || !strings.Contains(fault, want) {
			t.Errorf("%q gave %v and the fault %q, without %q", content, rows, fault, want)
		}
	}
}

func TestColouredLines(t *testing.T) {
	checkExamples(t, []example{
		{
			name: "stamped", content: "\x1b[32m2026-02-25 08:13:51\x1b[0m {\"id\":1}\x1b[0m\n2026-02-25 08:13:52\u00a0up\n", opts: newRules,
			rows: `{'line':'\u001b[32m2026-02-25 08:13:51\u001b[0m {\'id\':1}\u001b[0m','time':'2026-02-25 08:13:51','id':1} {'line':'2026-02-25 08:13:52` + "\u00a0" + `up','time':'2026-02-25 08:13:52'}`,
		},
		{
			name: "with a pattern", content: "\x1b[1;31mWARN\x1b[0m disk\n", opts: chunks.Options{Rules: 1, Pattern: `^(?P<level>[A-Z]+) `},
			rows: `{'line':'\u001b[1;31mWARN\u001b[0m disk','level':'WARN'}`,
		},
	})
}
