package proof

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex"
)

// A model knows every state that each file has had, and which of them a writer
// has vouched for. It knows nothing of how the index works.
type model struct {
	files map[string]*history
	// A rollback takes back what was acknowledged, at some moment while it runs.
	rollbacks, rollingBack int
}

type history struct {
	editions     []int // 0 is absent; the last is the present
	acknowledged int   // len(editions) when the present one was, or 0
}

func (h *history) present() int { return h.editions[len(h.editions)-1] }

// rowsIn returns an edition's rows. One in six is an empty file.
func rowsIn(name string, edition int) []row { return rowsOf(name, edition, edition%6) }

// A moment is the model as it was when an operation began.
type moment struct {
	changes      map[string]int
	acknowledged map[string]bool
	rollbacks    int // -1 during one
}

func (m *model) now() moment {
	at := moment{map[string]int{}, map[string]bool{}, m.rollbacks}
	if m.rollingBack > 0 {
		at.rollbacks = -1
	}
	for name, h := range m.files {
		at.changes[name], at.acknowledged[name] = len(h.editions), h.acknowledged == len(h.editions)
	}
	return at
}

// acknowledge records that a writer which began at a moment covered a file.
func (m *model) acknowledge(began moment, name string) {
	if h := m.files[name]; began.rollbacks == m.rollbacks && began.changes[name] == len(h.editions) {
		h.acknowledged = len(h.editions)
	}
}

// acknowledgeAll is for a refresh. That commits nothing about a file which it
// finds recorded, so it cannot vouch for one that has changed and changed back:
// a slower writer may yet record the state in between.
func (m *model) acknowledgeAll(began moment) {
	for name, h := range m.files {
		if slices.Index(h.editions, h.present()) == len(h.editions)-1 {
			m.acknowledge(began, name)
		}
	}
}

func (m *model) beginRollback() {
	m.rollbacks++
	m.rollingBack++
	for _, h := range m.files {
		h.acknowledged = 0
	}
}

// judge returns what is wrong with an answer that began at a moment and ends
// now. Only a lookup that met faults may call a steady file incomplete.
func (m *model) judge(began moment, q question, ids []string, err error, metFaults bool) error {
	byFile := map[string][]string{}
	for i, id := range ids {
		if i > 0 && id == ids[i-1] {
			return fmt.Errorf("the row %s came twice", id)
		}
		name, _, _ := strings.Cut(id, "~")
		byFile[name] = append(byFile[name], id)
	}
	incomplete, _ := errors.AsType[*chunkdex.IncompleteError](err)
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		got, held := byFile[name], m.files[name].editions[began.changes[name]-1:]
		named := incomplete != nil && slices.ContainsFunc(incomplete.Files, func(p chunkdex.FileProblem) bool { return p.Name == name })
		if named && len(held) == 1 && !metFaults {
			return fmt.Errorf("%s was called incomplete for no reason: %w", name, err)
		}
		vouched := len(held) == 1 && began.acknowledged[name] && began.rollbacks == m.rollbacks
		if q.query.IndexedOnly && !vouched && len(got) == 0 {
			continue
		}
		mayLack := named || err != nil && incomplete == nil
		if !slices.ContainsFunc(held, func(edition int) bool {
			want := q.answerFrom(rowsIn(name, edition))
			return slices.Equal(got, want) || mayLack && !slices.ContainsFunc(got, func(id string) bool { return !slices.Contains(want, id) })
		}) {
			return fmt.Errorf("wrong rows of %s, which had editions %v (acknowledged: %t): %v, and the error %s", name, held, vouched, got, fmt.Sprint(err))
		}
	}
	return nil
}
