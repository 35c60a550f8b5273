package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambdaurl"
)

// event is a function URL's payload, in format 2.0.
const event = `{"version":"2.0","rawPath":"/v1/lookup","headers":{"authorization":"AWS4-HMAC-SHA256 Credential=dummy"},
	"requestContext":{"domainName":"function.invalid","http":{"method":"POST"}%s},"isBase64Encoded":true,"body":%q}`

func TestFunctionAnswersOnlyCallersThatIAMKnows(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a.csv"), []byte("id,n\nx,1\ny,2\nx,3\nx,4\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CHUNKDEX_DATA", folder)
	t.Setenv("CHUNKDEX_INDEX", "")
	t.Setenv("CHUNKDEX_MAX_ROWS", "2")
	handler, err := fromEnv(slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	const signed = `,"authorizer":{"iam":{"userArn":"arn:aws:iam::111122223333:user/support"}}`
	for _, c := range []struct {
		authorizer, body string
		status           int
		start            string
	}{
		{signed, `{"values":["y"]}`, 200, `{"row":{"id":"y","n":"2"}}` + "\n" + `{"summary":{"complete":true,"rows":1,`},
		{signed, `{"values":["x"],"select":["n"]}`, 200, `{"row":{"n":"1"}}` + "\n" + `{"row":{"n":"3"}}` + "\n" + `{"summary":{"complete":false,"rows":2,`},
		{signed, `{"index":"elsewhere"}`, 400, `{"error":"unknown member`},
		{"", `{"values":["y"]}`, 401, `{"error":"IAM has not`},
	} {
		var request events.LambdaFunctionURLRequest
		if err := json.Unmarshal(fmt.Appendf(nil, event, c.authorizer, base64.StdEncoding.EncodeToString([]byte(c.body))), &request); err != nil {
			t.Fatal(err)
		}
		response, err := lambdaurl.Wrap(handler)(t.Context(), &request)
		if err != nil {
			t.Fatal(err)
		}
		stream, err := io.ReadAll(response)
		_, body, _ := bytes.Cut(stream, make([]byte, 8)) // which end the status and the headers
		if err != nil || response.StatusCode != c.status || !strings.HasPrefix(string(body), c.start) {
			t.Errorf("%s: %q, %v", c.body, stream, err)
		}
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	t.Setenv("CHUNKDEX_DATA", t.TempDir())
	t.Setenv("CHUNKDEX_MAX_SCAN", "lots")
	if _, err := fromEnv(nil); err == nil || !strings.Contains(err.Error(), `CHUNKDEX_MAX_SCAN is "lots"`) {
		t.Error(err)
	}
}
