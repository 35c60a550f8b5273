package localstack_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

// A deployment is main.tf, applied on moto.
type deployment struct {
	t         *testing.T
	endpoint  string
	outputs   map[string]struct{ Value string }
	functions map[string]resource // by name in the module, as are policies
	policies  map[string]string
}

type resource struct {
	Filename, Policy string
	Environment      []struct{ Variables map[string]string }
}

func deploy(t *testing.T) *deployment {
	tofu := setting(t, "CHUNKDEX_TOFU", "the tofu program")
	moto := setting(t, "CHUNKDEX_MOTO", "the moto_server program")
	dist := setting(t, "CHUNKDEX_DIST", "the folder of built archives")
	port := freePort(t)
	triggertest.Start(t, nil, moto, "-H", "127.0.0.1", "-p", port)
	d := &deployment{t: t, endpoint: "http://127.0.0.1:" + port, functions: map[string]resource{}, policies: map[string]string{}}
	(&storetest.Server{Endpoint: d.endpoint}).Setenv(t)

	root := t.TempDir()
	for _, folder := range []string{"localstack", "terraform/aws"} {
		check(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
		files, _ := filepath.Glob(filepath.Join("..", folder, "*.tf"))
		run(t, ".", nil, append(append([]string{"cp"}, files...), filepath.Join(root, folder))...)
	}
	dir := filepath.Join(root, "localstack")
	run(t, dir, nil, tofu, "init", "-input=false")
	awaitPort(t, port)
	// Given the mapping, moto would take the messages itself, and it cannot run the function.
	// Nor does it speak the protocol in which the provider makes alarms.
	run(t, dir, nil, tofu, "apply", "-auto-approve", "-no-color", "-var=endpoint="+d.endpoint, "-var=archive_dir="+dist,
		"-exclude=module.chunkdex.aws_lambda_event_source_mapping.indexer", "-exclude=module.chunkdex.aws_cloudwatch_metric_alarm.alarm")

	var state struct {
		Outputs   map[string]struct{ Value string }
		Resources []struct {
			Type      string
			Instances []struct {
				Key        any `json:"index_key"`
				Attributes resource
			}
		}
	}
	check(t, json.Unmarshal(run(t, dir, nil, tofu, "state", "pull"), &state))
	d.outputs = state.Outputs
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			switch r.Type {
			case "aws_lambda_function":
				d.functions[instance.Key.(string)] = instance.Attributes
			case "aws_iam_role_policy":
				d.policies[instance.Key.(string)] = instance.Attributes.Policy
			}
		}
	}
	return d
}

// A holder is one that has a policy. Its calls go through a recorder of its own.
type holder struct {
	*triggertest.Recorder
	env []string
}

func (d *deployment) newHolder() holder {
	recorder := triggertest.Record(d.t, d.endpoint)
	return holder{recorder, append((&storetest.Server{Endpoint: recorder.Endpoint}).Env(), "CHUNKDEX_INDEX="+d.outputs["index_url"].Value)}
}

// queueURL is the deployed queue, by way of the holder's recorder.
func (d *deployment) queueURL(h holder) string {
	return strings.Replace(d.outputs["queue_url"].Value, d.endpoint, h.Endpoint, 1)
}

// emulate runs a function's deployed archive, with its deployed settings, in AWS's emulator.
func (d *deployment) emulate(emulator, function string, h holder) (invoke func(payload []byte) string) {
	env := append([]string{"AWS_LAMBDA_FUNCTION_TIMEOUT=120"}, h.env...)
	for name, value := range d.functions[function].Environment[0].Variables {
		env = append(env, name+"="+strings.Replace(value, d.endpoint, h.Endpoint, 1)) // the queue, by way of the recorder
	}
	port := freePort(d.t)
	triggertest.Start(d.t, env, emulator, "--runtime-interface-emulator-address", "127.0.0.1:"+port,
		"--runtime-api-address", "127.0.0.1:"+freePort(d.t), filepath.Join(unpack(d.t, d.functions[function].Filename), "bootstrap"))
	awaitPort(d.t, port)
	return func(payload []byte) string {
		return post(d.t, "http://127.0.0.1:"+port+"/2015-03-31/functions/function/invocations", http.Header{}, payload)
	}
}

// drain does the work of Lambda's event source mapping until the queue is empty.
func (d *deployment) drain(h holder, invoke func([]byte) string) {
	t := d.t
	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithBaseEndpoint(h.Endpoint))
	check(t, err)
	client := sqs.NewFromConfig(cfg)
	for {
		batch, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: new(d.outputs["queue_url"].Value), MaxNumberOfMessages: 10})
		if check(t, err); len(batch.Messages) == 0 {
			return
		}
		var bodies []string
		for _, m := range batch.Messages {
			bodies = append(bodies, *m.Body)
		}
		// The emulator answers 200 to a failure too.
		if reply := invoke([]byte(triggertest.Batch(bodies...))); reply != `{"batchItemFailures":[]}` {
			t.Fatalf("the indexer answered %s to %q", reply, bodies)
		}
		for _, m := range batch.Messages {
			_, err := client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: new(d.outputs["queue_url"].Value), ReceiptHandle: m.ReceiptHandle})
			check(t, err)
		}
	}
}

// loseEvents empties the queue behind the indexer's back.
func (d *deployment) loseEvents() {
	d.drain(d.newHolder(), func([]byte) string { return `{"batchItemFailures":[]}` })
}

func TestAWSModule(t *testing.T) {
	emulator := setting(t, "CHUNKDEX_RIE", "the aws-lambda-rie program")
	chunkdex := setting(t, "CHUNKDEX_BIN", "the chunkdex program")
	d := deploy(t)
	data := d.outputs["data_url"].Value
	folder := triggertest.OpenFolder(t, data, d.outputs["index_url"].Value)
	indexer, maintainer, reader, operator := d.newHolder(), d.newHolder(), d.newHolder(), d.newHolder()
	index, maintain := d.emulate(emulator, "indexer", indexer), d.emulate(emulator, "maintainer", maintainer)

	maintainOnSchedule := func() {
		if reply := maintain([]byte(`{"source":"aws.events"}`)); reply != "null" {
			t.Errorf("the maintainer answered %s", reply)
		}
	}
	maintainOnSchedule() // Making the index takes a delete, as a vacuum will in a week.

	const name = "dt=2025/a b+c%41é.csv"
	folder.Upload(name, "first")
	folder.Upload("short-lived.csv", "brief")
	d.drain(indexer, index)
	folder.Expect(1, "first", "brief")
	folder.Upload(name, "second")
	folder.Delete("short-lived.csv")
	d.drain(indexer, index)
	folder.Expect(0, "first", "brief")
	if pending := folder.Pending(); len(pending) > 0 {
		t.Errorf("the index is behind on %q", pending)
	}
	if row := run(t, ".", reader.env, chunkdex, "lookup", data, "second"); !strings.Contains(string(row), `"second"`) {
		t.Errorf("the lookup printed %s", row)
	}

	folder.Upload("backfilled.csv", "third")
	d.loseEvents()
	run(t, ".", operator.env, chunkdex, "refresh", data, "--queue", d.queueURL(operator))
	folder.Expect(0, "third")
	d.drain(indexer, index)
	folder.Expect(1, "third")

	folder.Upload("unannounced.csv", "fourth")
	maintainOnSchedule()
	folder.Expect(1, "second", "third", "fourth")

	// Another key is given to Terraform. The maintainer plans the work, and the indexers do it.
	d.functions["maintainer"].Environment[0].Variables["CHUNKDEX_DEFINITION"] = `{"tokens":["request_id"]}`
	d.loseEvents()
	maintain = d.emulate(emulator, "maintainer", maintainer)
	maintainOnSchedule()
	if lacking := folder.Uncovered(); lacking == 0 {
		t.Error("the maintainer has added the index by itself, or not at all")
	}
	d.drain(indexer, index)
	if lacking := folder.Uncovered(); lacking > 0 {
		t.Errorf("the added index lacks %d files", lacking)
	}

	folder.Upload("refreshed.csv", "fifth")
	run(t, ".", operator.env, chunkdex, "refresh", data)
	run(t, ".", operator.env, chunkdex, "compact", data)
	run(t, ".", operator.env, chunkdex, "vacuum", data, "--older-than", "0s")
	folder.Expect(1, "second", "third", "fourth", "fifth")

	for _, writer := range []holder{indexer, maintainer, operator} {
		d.uploadLargeSegments(writer)
	}
	comparePolicy(t, "indexer", d.policies["indexer"], indexer.Take())
	comparePolicy(t, "maintainer", d.policies["maintainer"], maintainer.Take())
	comparePolicy(t, "lookup", d.outputs["lookup_policy"].Value, reader.Take())
	comparePolicy(t, "refresh", d.outputs["refresh_policy"].Value, operator.Take())
}
