package table

import "github.com/google/uuid"

type description struct {
	Rows                int                     `json:"rows"`
	FootersAfterStripes bool                    `json:"footers_after_stripes"`
	Dictionaries        []dictionaryDescription `json:"dictionaries,omitempty"`
	Stripes             []stripeDescription     `json:"stripes"`
}

type dictionaryDescription struct {
	ID     string `json:"id"`
	Values int    `json:"values"`
	Bytes  int    `json:"bytes"`
}

type stripeDescription struct {
	Offset  int64               `json:"offset"`
	Bytes   int64               `json:"bytes"`
	Rows    int                 `json:"rows"`
	Groups  int                 `json:"groups"`
	Columns []columnDescription `json:"columns"`
}

type columnDescription struct {
	Name       string         `json:"name"`
	Kind       string         `json:"kind"`
	Bytes      int64          `json:"bytes"`
	Streams    map[string]int `json:"streams"` // counted by "encoding/codec"
	Dictionary string         `json:"dictionary,omitempty"`
}

// Describe returns the table's layout, to be printed as JSON.
func (r *Reader) Describe() any {
	out := description{Rows: r.rows, FootersAfterStripes: r.footersAfter, Stripes: []stripeDescription{}}
	for _, d := range r.dictionaries {
		size := 0
		for _, v := range d.values {
			size += len(v)
		}
		out.Dictionaries = append(out.Dictionaries, dictionaryDescription{d.id.String(), len(d.values), size})
	}
	for i := range r.stripes {
		out.Stripes = append(out.Stripes, r.stripes[i].describe(r.columns))
	}
	return out
}

func (s *stripe) describe(columns []Column) stripeDescription {
	out := stripeDescription{Offset: s.data.Offset, Bytes: s.data.Length, Groups: len(s.groups)}
	for _, g := range s.groups {
		out.Rows += g.Rows
	}
	for c, column := range columns {
		d := columnDescription{Name: column.Name, Kind: column.Kind.String(), Streams: map[string]int{}}
		if id := s.dictionaries[c]; id != uuid.Nil {
			d.Dictionary = id.String()
		}
		for i := c; i < len(s.streams); i += len(columns) {
			d.Bytes += int64(s.streams[i].length)
			d.Streams[s.streams[i].encoding.String()+"/"+s.streams[i].codec.String()]++
		}
		out.Columns = append(out.Columns, d)
	}
	return out
}
