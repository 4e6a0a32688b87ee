package feature

// Target says what a label must be.
type Target string

// The kinds of label.
const (
	Number     Target = "number"
	Count      Target = "count" // a number that is not negative
	Binary     Target = "binary"
	Multiclass Target = "multiclass"
)

// Settings is what the user said about the columns. Names match in any letter case.
type Settings struct {
	Label  string `json:"label,omitempty"`
	Target Target `json:"target"`
	Weight string `json:"weight,omitempty"`
	ID     string `json:"id,omitempty"` // names a row for its late label; never a feature

	Only        []string    `json:"features,omitempty"` // if set, no other column is a feature
	Ignore      []string    `json:"ignore,omitempty"`
	Categorical []string    `json:"categorical,omitempty"`
	Numeric     []string    `json:"numeric,omitempty"`
	Text        []string    `json:"text,omitempty"`
	Crosses     [][2]string `json:"crosses,omitempty"`

	Classes   []string `json:"classes,omitempty"`    // if set, no other label is accepted
	DateOrder string   `json:"date_order,omitempty"` // "dmy" or "mdy", to settle 01/02/2024
	Bits      int      `json:"bits"`
}
