package zone

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

func randomObject(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))*min(random.IntN(3), 1)] }
	var members []string
	for i := range []int{3, 3, 1, 0, 2 + 70/(1+depth*100)}[random.IntN(5)] {
		name := pick("k"+strconv.Itoa(i), "K0", `\u006b0`, "k0.k1", "é", "", strings.Repeat("n", 600), strconv.Itoa(random.IntN(3000)))
		member := pick(strconv.Itoa(random.IntN(99)), "null", "true", `"a\"}"`, `"2024-01-02"`, "[]", `[1,{"k0":null}]`, "{ }")
		if depth < 7 && random.IntN(3) == 0 {
			member = randomObject(random, depth+1)
		}
		members = append(members, pick("", " ")+`"`+name+`"`+pick(":", ": ", " :\n ")+member+pick("", " "))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestRecordsGiveTheFactsOfAPlainWalk(t *testing.T) {
	random, quick := rand.New(rand.NewPCG(1, 2)), NewCollector()
	for range 200 {
		plain, batch := NewCollector(), &value.Batch{Rows: 1 + random.IntN(20)}
		for row := range batch.Rows {
			batch.Records = append(batch.Records, value.OfJSON([]byte(randomObject(random, 0))))
			plain.row, plain.rows = int64(row+1), int64(row+1)
			plain.addValue(nil, batch.Records[row])
		}
		quick.Add(batch)
		got, gotComplete := quick.EndChunk()
		if want, complete := plain.EndChunk(); !reflect.DeepEqual(got, want) || gotComplete != complete {
			t.Fatalf("the facts differ for %s", batch.Records)
		}
	}
}
