package predtest

import (
	"math"
	"math/big"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Case is a chunk, and the rows of it that some predicates match.
type Case struct {
	Name    string
	Batch   *value.Batch
	Answers map[string][]int64
}

// Cases returns answers worked out by hand, most of them for ways in which
// data skipping is known to lose rows.
func Cases() []Case {
	type answers = map[string][]int64
	double, integer, text, null := value.OfFloat64, value.OfInt, value.OfText, value.Value{}
	const march = 1709251200 // 2024-03-01
	return []Case{
		{"NaN comes first", OneColumn("x", double(math.NaN()), double(4.5), double(9)), answers{"x > 5 AND x < 10": {2}}},
		{"NaN is outside the bounds", OneColumn("x", double(6), double(math.NaN()), double(6)),
			answers{"x != 6": {1}, "x <= 6": {0, 2}, "x > 100": {1}, "x = 'NaN'": {1}, "x = 7": nil}},
		{"both zeros", OneColumn("x", double(math.Copysign(0, -1))), answers{"x = 0": {0}, "x >= 0.0": {0}, "x < 0": nil}},
		{"uint32", OneColumn("n", integer(12), integer(3000000000)), answers{"n = 3000000000": {1}, "n > 100": {1}, "n < 0": nil}},
		{"uint64", OneColumn("n", value.OfUint(12), value.OfUint(1<<63+1)),
			answers{"n = 9223372036854775809": {1}, "n > 100": {1}, "n < 0": nil}},
		{"byte order", OneColumn("s", text("mango"), text("mü"), text("n")),
			answers{"s = 'mango'": {0}, "s > 'mz'": {1, 2}, "s LIKE 'm_'": {1}, "s LIKE 'o%'": nil}},
		{"noon between midnights", OneColumn("t", value.OfTimestamp(march, 0), value.OfTimestamp(march+43200, 0), value.OfTimestamp(march+86400, 0)),
			answers{"t = DATE '2024-03-01'": {0}, "t = '2024-03-01 12:00'": {1}, "t = TIMESTAMP '2024-03-02 09:00+09:00'": {2}}},
		{"zones in text", Cells("t", "2025-03-01T03:00:00+09:00"),
			answers{"t < TIMESTAMP '2025-03-01T00:00:00Z'": {0}, "t < '2025-03-01T00:00:00Z'": {0}, "t >= DATE '2025-03-01'": nil}},
		{"long integers", Records(`{"id":71000000000000000001}`, `{"id":71000000000000000002}`, `{"id":4611686018427387905}`, `{"id":4611686018427387906}`),
			answers{"id = 71000000000000000002": {1}, "id = 4611686018427387906": {3}, "id > 71000000000000000002": nil}},
		{"widths and scales", OneColumn("id", integer(-77), value.OfUint(501), value.OfDecimal(big.NewInt(50100), 2), value.OfDecimal(big.NewInt(-770), 1)),
			answers{"id = 501": {1, 2}, "id = -77": {0, 3}}},
		{"negation", OneColumn("n", integer(3), integer(8), null), answers{
			"NOT (n = 3)": {1}, "n != 3": {1}, "n IS NOT NULL": {0, 1}, "n IS NULL": {2}, "n NOT IN (3, NULL)": nil, "n NOT BETWEEN 5 AND NULL": {0},
		}},
		{"all NULL", OneColumn("n", null, null),
			answers{"NOT (n = 3)": nil, "n IS NOT NULL": nil, "n IS NULL": {0, 1}, "other IS NULL": {0, 1}, "other != 1": nil}},
		{"long text", OneColumn("s", text("k1"), text(strings.Repeat("z", 10_000))),
			answers{"s = 'k1'": {0}, "s IS NULL": nil, "s > '" + strings.Repeat("z", 9999) + "'": {1}}},
		{"letter case", Records(`{"UserId":"u7"}`, `{"userid":"u7"}`, `{"UserId":"u7","userid":null}`),
			answers{"userid = 'u7'": {0, 1}, "UserId = 'u7'": {0, 1, 2}, "userid IS NULL": {2}}},
		{"dots", Records(`{"req.id":"a"}`, `{"req":{"id":"b"}}`), answers{"req.id = 'a'": {0}, `"req.id" = 'b'`: {1}, "req IS NULL": {0}}},
		{"cells", Cells("c", "007", "7.0", "7", "x", "", "TRUE", "10"), answers{
			"c = 7": {0, 1, 2}, "c = '007'": {0}, "c != 7": {6}, "c > 9": {6}, "c > '9'": {3, 5}, "c": {5},
			"c IN (10, 'x')": {3, 6}, "c NOT IN (10, 'x')": {0, 1, 2}, "c > 10": nil,
		}},
		{"a column that changes type", OneColumn("v", integer(7), text("07"), value.OfDate(7), value.OfBool(true)),
			answers{"v = 7": {0, 1}, "v != '1970-01-09'": {1, 2}, "v < DATE '2000-01-01'": {2}, "v LIKE '%7'": {1}}},
		{"lists", Records(`{"a":[1,2]}`, `{"a":[2,null]}`, `{"a":[]}`, `{"a":{"b":1}}`, `{"a":[[3]]}`, `{"a":[{"b":2},{}]}`, `{"a":null}`), answers{
			"a = 2": {0, 1}, "a != 1": {0, 1, 4}, "NOT a = 1": {2, 4}, "a NOT IN (1, 2, 3)": {2}, "a BETWEEN 1.2 AND 1.8": nil,
			"a IS NULL": {6}, "a.b IS NOT NULL": {3, 5}, "a.b = 2": {5},
		}},
		{"two columns", Records(`{"a":9,"b":"10"}`, `{"a":"x","b":"y"}`, `{"a":"31.01.2024","b":"2024-02-01"}`, `{"a":2,"b":1}`, `{"a":1}`),
			answers{"a < b": {0, 1, 2}, "NOT a < b": {3}}},
	}
}
