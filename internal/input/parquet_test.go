package input

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

func parquetOf[T any](t *testing.T, rows ...T) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(1)); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquetTable(t *testing.T) {
	type place struct {
		City string `parquet:"city"`
	}
	type record struct {
		Age   *int64    `parquet:"age,optional"`
		Ratio float32   `parquet:"ratio"`
		Big   uint32    `parquet:"big"`
		Price int64     `parquet:"price,decimal(2:10)"`
		Paid  bool      `parquet:"paid"`
		Day   int32     `parquet:"day,date"`
		At    time.Time `parquet:"at,timestamp(millisecond)"`
		Home  place     `parquet:"home"`
	}
	at := time.Date(2024, 2, 29, 13, 5, 0, 0, time.UTC)
	got, _, _, err := read(t, "f", parquetOf(t,
		record{new(int64(-30)), 0.1, math.MaxUint32, -1250, true, -1, at, place{"a, \"b\"\nc"}},
		record{At: at},
	), Options{})
	want := "age|ratio|big|price|paid|day|at|home.city / " +
		"-30|0.1|4294967295|-12.5|true|1969-12-31|2024-02-29 13:05:00|a, \"b\"\nc / " +
		"|0|0|0|false|1970-01-01|2024-02-29 13:05:00|"
	if err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParquetLists(t *testing.T) {
	type record struct {
		Y    float64        `parquet:"y"`
		Tags []string       `parquet:"tags,list"`
		V    []float64      `parquet:"v"`
		M    map[string]int `parquet:"m"`
	}
	got, _, notes, err := read(t, "f", parquetOf(t, record{1, []string{"a", "b"}, []float64{0.5, math.Inf(-1)}, nil}, record{}), Options{})
	want := `jsonl / {"y":1,"tags":["a","b"],"v":[0.5,-Infinity]} / {"y":0,"tags":null,"v":null}`
	if err != nil || got != want || !strings.Contains(notes, "m.key_value.key") {
		t.Errorf("got %q, %v, notes %q", got, err, notes)
	}
}
