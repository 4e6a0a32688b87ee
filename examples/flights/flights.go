// Package flights builds the example into the program, for `freshet up --demo`.
package flights

import _ "embed"

// Train is the file train.csv.gz.
//
//go:embed train.csv.gz
var Train string
