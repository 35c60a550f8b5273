package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/cli/parse"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// A question is the body of a lookup, a locate or an explain.
type question struct {
	chunkdex.Query
	where                   []string
	origin, perValue, files bool
	timeFrom                string
}

// A member reads one member of the body, which is not null. Numbers are json.Number.
type member func(given any) error

// members returns what a route takes: the command's flags, with _ for -. None names a place to read.
func (q *question) members(route string) map[string]member {
	members := map[string]member{
		"values":       list(&q.Values, func(text string) ([]string, error) { return []string{text}, nil }),
		"key":          list(&q.Keys, parse.Name),
		"all":          boolean(&q.All),
		"ignore_case":  boolean(&q.IgnoreCase),
		"contains":     boolean(&q.Contains),
		"where":        list(&q.where, parse.Name),
		"since":        single(&q.Since, parse.Time),
		"until":        single(&q.Until, parse.Time),
		"order_by":     columnList(&q.OrderBy),
		"count_by":     columnList(&q.CountBy),
		"matches":      boolean(&q.Matches),
		"select":       columnList(&q.Columns),
		"limit":        single(&q.Limit, parse.Count),
		"origin":       boolean(&q.origin),
		"indexed_only": boolean(&q.IndexedOnly),
		"freshness":    single(&q.Freshness, parse.Choice(query.Full, query.Recent)),
		"at":           single(&q.At, parse.Count),
		"only":         list(&q.Only, globWithin),
		"max_scan":     single(&q.MaxScan, parse.KeepingZero(parse.Size)),
		"cost":         boolean(new(bool)), // the summary always has it
	}
	if route == "locate" {
		members["files"] = boolean(&q.files)
	} else {
		members["per_value"] = boolean(&q.perValue)
		members["time_from"] = single(&q.timeFrom, parse.Text)
	}
	return members
}

// Members returns the names that the body of "lookup", "locate" or "explain" may have, in order.
func Members(route string) []string {
	return slices.Sorted(maps.Keys(new(question).members(route)))
}

func boolean(place *bool) member {
	return func(given any) error {
		truth, ok := given.(bool)
		if !ok {
			return errors.New("give true or false")
		}
		*place = truth
		return nil
	}
}

// single reads a string, or a number as it was written.
func single[T any](place *T, read func(string) (T, error)) member {
	return func(given any) (err error) {
		switch given := given.(type) {
		case string:
			*place, err = read(given)
		case json.Number:
			*place, err = read(given.String())
		default:
			err = errors.New("give a string or a number")
		}
		return err
	}
}

// list reads an array, or one item alone. An empty array leaves a list that is not nil.
func list(place *[]string, read func(string) ([]string, error)) member {
	return func(given any) error {
		items, isArray := given.([]any)
		if !isArray {
			items = []any{given}
		}
		*place = make([]string, 0, len(items))
		for i, item := range items {
			var more []string
			if err := single(&more, read)(item); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
			*place = append(*place, more...)
		}
		return nil
	}
}

// columnList reads an array of names, each whole, or one string of them as the flag takes it.
func columnList(place *[]string) member {
	return func(given any) error {
		if _, isArray := given.([]any); isArray {
			return list(place, parse.Name)(given)
		}
		return single(place, parse.Names)(given)
	}
}

// globWithin reads a glob whose start, which narrows the listing, cannot lead out of the dataset.
func globWithin(text string) ([]string, error) {
	if slices.Contains(strings.Split(text, "/"), "..") {
		return nil, errors.New("a glob is matched against names within the data folder, and cannot have .. in it")
	}
	return parse.Name(text)
}

// readQuestion reads and checks the body of a request to a route.
func (s *Service) readQuestion(x *exchange, route string) (*question, error) {
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, s.Limits.BodyBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refusal(http.StatusRequestEntityTooLarge, "max-body", fmt.Sprintf("the body is over the limit of %d bytes; send the values in several requests", s.Limits.BodyBytes))
	} else if err != nil {
		return nil, fmt.Errorf("the body did not arrive: %w", err)
	}
	q := &question{Query: chunkdex.Query{Scan: true}}
	if err := readMembers(body, q.members(route)); err != nil {
		return nil, err
	}
	if q.MaxScan == 0 || q.MaxScan > s.Limits.ScanBytes {
		q.MaxScan = s.Limits.ScanBytes
	}
	return q, q.complete()
}

// readMembers is stricter than json.Unmarshal, which would take a name in any letter case, let
// the second of two hide the first, and change bytes that are not UTF-8: each changes an answer unseen.
func readMembers(body []byte, members map[string]member) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) {
		return errors.New("the body is not UTF-8")
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return fmt.Errorf(`the body is not JSON, such as {"values":["42"]}: %w`, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return errors.New(`the body is not a JSON object, such as {"values":["42"]}`)
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token() // the syntax has been checked
		name, _ := token.(string)
		var given any
		err := decoder.Decode(&given)
		switch read := members[name]; {
		case read == nil:
			return unknownMember(name, slices.Sorted(maps.Keys(members)))
		case seen[name]:
			err = errors.New("it can be given only once")
		case given == nil && name == "values":
			err = errors.New("give a list, or leave it out to ask for every row")
		case given != nil && err == nil:
			err = read(given)
		}
		if seen[name] = true; err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func unknownMember(name string, known []string) error {
	if near := schema.Near(strings.ReplaceAll(name, "-", "_"), known); len(near) > 0 {
		return fmt.Errorf("unknown member %q; did you mean %q?", name, near[0])
	}
	return fmt.Errorf("unknown member %q; there are %s", name, strings.Join(known, ", "))
}

// complete adds the predicate, and checks the members that the SDK does not know of.
func (q *question) complete() error {
	predicates := make([]chunkdex.Predicate, len(q.where))
	for i, text := range q.where {
		if predicates[i] = chunkdex.Where(text); predicates[i].Err() != nil {
			return fmt.Errorf(`"where": %w`, predicates[i].Err())
		}
	}
	if len(predicates) > 0 {
		q.Where = chunkdex.And(predicates...)
	}
	if len(q.Keys) == 0 {
		q.Keys = nil
	}
	aboutRows := q.origin || q.timeFrom != ""
	switch {
	case q.perValue && (aboutRows || q.Matches || q.Limit != 0 || len(q.Columns)+len(q.OrderBy)+len(q.CountBy) > 0):
		return errors.New(`"per_value" cannot be combined with select, limit, origin, order_by, count_by, matches or time_from`)
	case len(q.CountBy) > 0 && aboutRows:
		return errors.New(`"count_by" cannot be combined with origin or time_from`)
	}
	return nil
}

// doubts returns warnings about members that do nothing.
func (q *question) doubts() []string {
	if q.Values == nil && (q.Keys != nil || q.All || q.IgnoreCase || q.Contains) {
		return []string{`key, all, ignore_case and contains are about "values", and none is given`}
	}
	return nil
}
