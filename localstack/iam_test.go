package localstack_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

// actions gives the IAM action that each operation needs.
var actions = map[string]string{
	"ListObjectsV2":           "s3:ListBucket",
	"HeadBucket":              "s3:ListBucket",
	"GetObject":               "s3:GetObject",
	"HeadObject":              "s3:GetObject",
	"PutObject":               "s3:PutObject",
	"CreateMultipartUpload":   "s3:PutObject",
	"UploadPart":              "s3:PutObject",
	"CompleteMultipartUpload": "s3:PutObject",
	"AbortMultipartUpload":    "s3:AbortMultipartUpload",
	"DeleteObject":            "s3:DeleteObject",
	"ReceiveMessage":          "sqs:ReceiveMessage",
	"DeleteMessage":           "sqs:DeleteMessage",
	"SendMessageBatch":        "sqs:SendMessage",
}

// usedByLambda are the actions that Lambda itself takes under a function's role.
var usedByLambda = map[string]bool{"logs:CreateLogStream": true, "logs:PutLogEvents": true, "sqs:GetQueueAttributes": true}

type grant struct{ action, resource string }

func (g grant) allows(need grant) bool {
	prefix, wild := strings.CutSuffix(g.resource, "*")
	return g.action == need.action && (g.resource == need.resource || wild && strings.HasPrefix(need.resource, prefix))
}

func needs(call triggertest.Call) []grant {
	action := actions[call.Operation]
	if strings.HasPrefix(action, "sqs:") {
		return []grant{{action, "arn:aws:sqs:us-east-1:123456789012:chunkdex-events"}}
	}
	all := []grant{{action, "arn:aws:s3:::" + call.Path}}
	if call.Status == http.StatusNotFound { // S3 says 403 instead to those who may not list.
		bucket, _, _ := strings.Cut(call.Path, "/")
		all = append(all, grant{"s3:ListBucket", "arn:aws:s3:::" + bucket})
	}
	return all
}

// comparePolicy fails unless the policy allows every call, and each action on each resource in it
// was needed by one.
func comparePolicy(t *testing.T, holder, policy string, calls []triggertest.Call) {
	var document struct {
		Statement []struct{ Action, Resource []string }
	}
	check(t, json.Unmarshal([]byte(policy), &document))
	used := map[grant]bool{}
	for _, statement := range document.Statement {
		for _, action := range statement.Action {
			for _, resource := range statement.Resource {
				used[grant{action, resource}] = usedByLambda[action]
			}
		}
	}
	for _, call := range calls {
		for _, need := range needs(call) {
			allowed := false
			for g := range used {
				if g.allows(need) {
					allowed, used[g] = true, true
				}
			}
			if !allowed {
				t.Errorf("the %s policy does not allow %v", holder, call)
			}
		}
	}
	for g, needed := range used {
		if !needed {
			t.Errorf("the %s policy allows %v, which no call needed", holder, g)
		}
	}
}

// uploadLargeSegments makes the calls of a segment too large for one request, once succeeding and
// once not. It goes straight to the code that writes segments, since a real one takes millions of ids.
func (d *deployment) uploadLargeSegments(h holder) {
	t := d.t
	(&storetest.Server{Endpoint: h.Endpoint}).Setenv(t)
	store, err := blobstore.Open(t.Context(), d.outputs["index_url"].Value, nil)
	check(t, err)
	defer store.Close()
	segment := make([]byte, 17<<20)
	check(t, store.Put(t.Context(), "large", segment))
	check(t, store.Delete(t.Context(), "large")) // as a writer among others removes their notes
	h.Intercept(func(r *http.Request) int {
		if triggertest.Operation(r) == "UploadPart" {
			return http.StatusForbidden
		}
		return 0
	})
	if store.Put(t.Context(), "large", segment) == nil {
		t.Error("an upload whose parts were refused succeeded")
	}
}
