package tablefile

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/swapcon/swapcon/table"
)

func TestParquetKeepsOrderTypesAndNulls(t *testing.T) {
	var file bytes.Buffer
	w := NewParquetWriter(&file, []Column{{"z", Text}, {"row", Int}, {"score", Number}, {"alert", Bool}, {"at", Time}})
	reused := []byte("=a\xff")
	w.Text(reused)
	copy(reused, "xxx")
	w.Int(7)
	w.Cell([]byte("0.25"))
	w.Bool(true)
	w.Time(1500)
	w.End()
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	w.Cell(w.Escape(""))
	w.Empty()
	w.Number(table.Missing())
	w.Bool(false)
	w.Time(table.NoTime)
	w.End()
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	reader := parquet.NewReader(bytes.NewReader(file.Bytes()))
	rows := make([]parquet.Row, 3)
	n, _ := reader.ReadRows(rows)
	const want = "[[z] [row] [score] [alert] [at]] [[=a\ufffd 7 0.25 true 1500] [ <null> <null> false <null>]]"
	if got := fmt.Sprintf("%s %s", reader.Schema().Columns(), rows[:n]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParquetColumnsStayAlignedAcrossRowGroups(t *testing.T) {
	const width, batch, batches = 1024, 1500, 3
	columns := []Column{{"row", Int}}
	numbers := make([][]float32, width-1)
	for j := range numbers {
		columns, numbers[j] = append(columns, Column{fmt.Sprint("e", j), Coordinate}), make([]float32, batch)
	}
	var file bytes.Buffer
	w := NewParquetWriter(&file, columns)
	for row := range batch * batches {
		w.Int(int64(row))
		w.End()
		if numbers[width-2][row%batch] = float32(row); row%batch == batch-1 {
			if err := w.FlushWith(numbers, 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	type ends struct {
		Row  int64   `parquet:"row"`
		Last float32 `parquet:"e1022"`
	}
	stored := bytes.NewReader(file.Bytes())
	rows, err := parquet.Read[ends](stored, stored.Size())
	if err != nil || len(rows) != batch*batches {
		t.Fatalf("read %d rows: %v", len(rows), err)
	}
	for i, row := range rows {
		if row != (ends{int64(i), float32(i)}) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
	if f, err := parquet.OpenFile(stored, stored.Size()); err != nil || len(f.RowGroups()) != 2 {
		t.Errorf("the rows do not fill two groups: %v", err)
	}
}
