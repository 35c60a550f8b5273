package query

// An Outline is what a search form needs to know of a dataset. Unlike a status, it seldom needs a listing.
type Outline struct {
	Data    string `json:"data"`
	Version int64  `json:"version"` // 0 if there is no index
	// What the version records.
	Files int64 `json:"files"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// TimeColumn is the one that a period applies to, if it is plain which.
	TimeColumn string `json:"time_column,omitempty"`
}
