package chunks

// Options say how files are cut and settle what their content leaves open.
// They are stored with the index. The zero value works for most files.
type Options struct {
	ChunkRows  int64 `json:"chunk_rows,omitempty"`  // about how many rows a chunk has; text heeds it only if it is set
	ChunkBytes int64 `json:"chunk_bytes,omitempty"` // about how many bytes a chunk of text has

	Format    string   `json:"format,omitempty"` // how to read text, in place of detection
	Delimiter string   `json:"delimiter,omitempty"`
	Quote     string   `json:"quote,omitempty"`   // "none" if quotes are ordinary characters
	Header    string   `json:"header,omitempty"`  // "none", or the number of the line that holds it, from 1
	Columns   []string `json:"columns,omitempty"` // names for files without a header
	Encoding  string   `json:"encoding,omitempty"`
	Decimal   string   `json:"decimal,omitempty"`    // "point" or "comma"
	DateOrder string   `json:"date_order,omitempty"` // "dmy" or "mdy"
	Escape    string   `json:"escape,omitempty"`     // "backslash", or "none"
	Null      string   `json:"null,omitempty"`       // the text of a cell that is NULL
	Pattern   string   `json:"pattern,omitempty"`    // divides lines: a preset's name, or a regular expression

	// Rules is the generation of the rules for reading, from 0. The dataset stores it apart.
	Rules int `json:"-"`
}

// The sizes of a chunk when Options leave them out.
const (
	DefaultChunkRows  = 20_000
	DefaultChunkBytes = 1 << 20
)
