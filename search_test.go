package chunkdex_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// A note is a row of the lakes that searches are tried on.
type note struct {
	N    int64  `json:"n" parquet:"n"`
	Who  string `json:"who" parquet:"who,dict"`
	Text string `json:"text" parquet:"text"`
}

// The last few are the letters whose folding is odd: Kelvin's sign, the long s, final sigma, and Turkish i's.
var syllables = strings.Fields(`an An AN bo x 7 42 9f Qz é É ü Иван иВ ова 田中 太郎 @ . - _ , ' k K s S K ſ σ ς Σ i I İ ı ß`)

func randomText(r *rand.Rand, most int) string {
	var text string
	for range 1 + r.IntN(most) {
		if text += syllables[r.IntN(len(syllables))]; r.IntN(5) == 0 {
			text += " "
		}
	}
	return strings.TrimSpace(text)
}

// notesLake spreads the notes over JSON, CSV and Parquet.
func notesLake(t *testing.T, notes []note) *testLake {
	third := len(notes) / 3
	lines, table := "", "n,who,text\n"
	for _, n := range notes[:third] {
		lines += string(ok(json.Marshal(n))) + "\n"
	}
	for _, n := range notes[third : 2*third] {
		table += fmt.Sprintf("%d,\"%s\",\"%s\"\n", n.N, n.Who, n.Text)
	}
	return newTestLake(t, map[string]string{"a.json": lines, "b.csv": table, "c.parquet": parquetOf(notes[2*third:])})
}

// holds is the rules of matching, written with package regexp.
func holds(text, value string, q chunkdex.Query, token bool) bool {
	isWord := func(c byte) bool { return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }
	if !token && !q.Contains {
		return text == value || q.IgnoreCase && strings.EqualFold(text, value)
	}
	pattern := regexp.MustCompile(map[bool]string{true: "(?i)"}[q.IgnoreCase] + "^" + regexp.QuoteMeta(value))
	for start := range text {
		if found := pattern.FindString(text[start:]); found != "" {
			splits := func(at int) bool { return at > 0 && at < len(text) && isWord(text[at-1]) && isWord(text[at]) }
			if q.Contains || !splits(start) && !splits(start+len(found)) {
				return true
			}
		}
	}
	return false
}

func TestSearchesAgreeWithAPlainScan(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 1))
	notes := make([]note, 150)
	for i := range notes {
		notes[i] = note{int64(1000 + i), "u" + randomText(r, 3), "t " + randomText(r, 12)}
	}
	small := chunkdex.Definition{ChunkRows: 5}
	definitions := []chunkdex.Definition{small, small, small, small}
	definitions[1].All = true
	definitions[2].Keys, definitions[2].Tokens = []string{"who"}, []string{"text"}
	definitions[3].Keys, definitions[3].Tokens, definitions[3].IgnoreCase, definitions[3].Substrings = []string{"who"}, []string{"text"}, true, []string{"who", "text"}
	var datasets []*chunkdex.Dataset
	for _, def := range definitions {
		datasets = append(datasets, notesLake(t, notes).create(def))
	}
	found, skipped := 0, make([]int64, len(datasets))
	for range 400 {
		q := chunkdex.Query{IgnoreCase: r.IntN(2) == 0, Contains: r.IntN(3) == 0, Columns: []string{"n"}}
		where := r.IntN(3)
		q.All, q.Keys = where == 0, [][]string{nil, {"who"}, {"tokens:text"}}[where]
		for range []int{1, 1, 2, 12}[r.IntN(4)] {
			source := notes[r.IntN(len(notes))]
			letters := []rune([]string{source.Who, source.Text}[r.IntN(2)])
			if start := r.IntN(len(letters)); r.IntN(3) > 0 {
				letters = letters[start:min(start+2+r.IntN(9), len(letters))]
			}
			q.Values = append(q.Values, []func(string) string{strings.Clone, strings.ToUpper, strings.ToLower}[r.IntN(3)](string(letters)))
		}
		var want, unsure []int64
		for _, n := range notes {
			if slices.ContainsFunc(q.Values, func(v string) bool {
				return where != 2 && holds(n.Who, v, q, q.All) || where != 1 && holds(n.Text, v, q, true) || q.All && holds(fmt.Sprint(n.N), v, q, true)
			}) {
				want = append(want, n.N)
			}
			// Where case is ignored, it is open whether these two count as ASCII letters at a token's edge.
			if q.IgnoreCase && !q.Contains && where != 1 && strings.ContainsAny(n.Who+n.Text+strings.Join(q.Values, ""), "Kſ") {
				unsure = append(unsure, n.N)
			}
		}
		found += len(want)
		var first []int64
		for i, ds := range datasets {
			result := ds.Query(t.Context(), q)
			got := slices.Sorted(slices.Values(numbersOf(t, result)))
			sure := func(all []int64) []int64 {
				return slices.DeleteFunc(slices.Clone(all), func(n int64) bool { return slices.Contains(unsure, n) })
			}
			if i == 0 {
				first = got
			}
			if !slices.Equal(sure(got), sure(want)) || !slices.Equal(got, first) {
				t.Fatalf("with definition %d, %+v gives\n%v, want\n%v, and with no index\n%v", i, q, got, want, first)
			}
			skipped[i] += 30 - result.Summary().Cost.Chunks
		}
	}
	if found < 1000 || min(skipped[1], skipped[2], skipped[3]) < skipped[0]+1000 {
		t.Errorf("the searches found %d rows and skipped %v chunks, so they test too little", found, skipped)
	}

	for range 200 {
		letters := []rune(notes[r.IntN(len(notes))].Who)
		pattern := strings.ToUpper(string(letters))
		if r.IntN(2) == 0 {
			pattern = "%" + string(letters[r.IntN(len(letters)):]) + "%"
		}
		for word, flags := range map[string]string{"LIKE": "", "ILIKE": "(?i)"} {
			same := regexp.MustCompile(flags + "^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$")
			var want []int64
			for _, n := range notes {
				if same.MatchString(n.Who) {
					want = append(want, n.N)
				}
			}
			q := byWhere(fmt.Sprintf("who %s '%s'", word, strings.ReplaceAll(pattern, "'", "''")))
			for i, ds := range datasets {
				if got := slices.Sorted(slices.Values(numbersOf(t, ds.Query(t.Context(), q)))); !slices.Equal(got, want) {
					t.Fatalf("with definition %d, %v gives %v, want %v", i, q.Where, got, want)
				}
			}
		}
	}
}

// numbersOf returns the column n of a result's rows, in their order.
func numbersOf(t *testing.T, result *chunkdex.Result) (numbers []int64) {
	t.Helper()
	for row, err := range result.Rows() {
		var decoded struct{ N int64 }
		if err == nil {
			err = row.Decode(&decoded)
		}
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, decoded.N)
	}
	return numbers
}

func TestNewKindsShareTheLifecycle(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.json": `{"id":"k1","text":"the Needle-4711 here"}`})
	ds := l.create(chunkdex.Definition{All: true, Substrings: []string{"text"}, Keys: []string{"id"}, IgnoreCase: true})
	l.put("b.json", `{"id":"K2","later":{"deep":["needle-4711"]}}`)
	l.put("c.json", `{"id":"k3","text":"secret-0815"}`)
	ok(ds.Refresh(t.Context(), nil))
	l.remove("c.json")
	ok(ds.Compact(t.Context(), nil))
	ok(ds.Purge(t.Context()))
	if _, err := ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}); err != nil {
		t.Fatal(err)
	}
	wantRows(t, ds, unscanned(chunkdex.Query{Values: []string{"NEEDLE-4711"}, IgnoreCase: true}, "id"), `{"id":"k1"}`, `{"id":"K2"}`)
	wantRows(t, ds, unscanned(chunkdex.Query{Values: []string{"edle-47"}, Contains: true, Keys: []string{"text"}}, "id"), `{"id":"k1"}`)
	wantRows(t, ds, unscanned(chunkdex.Query{Values: []string{"k2"}, IgnoreCase: true, Keys: []string{"id"}}, "id"), `{"id":"K2"}`)
	for _, q := range []chunkdex.Query{byValue("secret-0815"), {Values: []string{"cret-08"}, Contains: true, Keys: []string{"text"}}} {
		if plan := ok(ds.Query(t.Context(), q).Explain()); plan.Read.Chunks != 0 || plan.Total.Chunks != 2 {
			t.Errorf("after a purge, %+v reads %+v", q, plan)
		}
	}
}

func TestATableHighlightsWhatMatched(t *testing.T) {
	ds := newTestLake(t, map[string]string{"a.csv": "id,text,other\n1A2B3C4D5E6F4A7B8C9D0E1F2A3B4C5D,ÉVA and Évariste,éva\n"}).open()
	for want, q := range map[string]chunkdex.Query{
		"<1A2B3C4D5E6F4A7B8C9D0E1F2A3B4C5D>  ÉVA and Évariste  éva":   {Values: []string{"1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"}},
		"1A2B3C4D5E6F4A7B8C9D0E1F2A3B4C5D  <ÉVA> and Évariste  <éva>": {Values: []string{"éva"}, IgnoreCase: true},
		"1A2B3C4D5E6F4A7B8C9D0E1F2A3B4C5D  <ÉVA> and <Éva>riste  éva": {Values: []string{"éva"}, IgnoreCase: true, Contains: true, Keys: []string{"text"}},
	} {
		var table strings.Builder
		q.Scan = true
		ok(ds.Query(t.Context(), q).Write(&table, &chunkdex.WriteOptions{Format: "table", Highlight: true}))
		if got := strings.NewReplacer("\x1b[1;31m", "<", "\x1b[0m", ">").Replace(table.String()); !strings.HasSuffix(got, "\n"+want+"\n") {
			t.Errorf("the table is\n%s\nwant the row\n%s", got, want)
		}
	}
}
