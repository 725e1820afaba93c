package layout

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

var (
	cic = cicLayout("CIC-IDS2017, 2018 or DDoS2019", "cic")
	// The corrected CICFlowMeter ends flows and counts flags differently.
	cicCorrected = cicLayout("corrected CIC-IDS2017 or 2018", "cic-corrected",
		"Fwd RST Flags", "Bwd RST Flags", "ICMP Code", "ICMP Type", "Total TCP Flow Time")
	// The port to Python has the columns of cic, so only its values tell it apart.
	cicPython = func() *Layout {
		l := cicLayout("Python's cicflowmeter, with times in seconds", "cic-python")
		l.InSeconds, l.WorkingDays = true, nil
		return l
	}()
)

// hasSeconds reports whether a table with CICFlowMeter's names has durations in seconds.
// The Java tool writes whole microseconds, as do older versions of the port but for
// rounding. A copy that was scaled for learning has fractions of packets too.
func hasSeconds(names []string, sample *format.Cells) bool {
	const longest = 1e4 // flows time out after minutes
	index := format.NewIndex(cic.Canonical(names))
	duration, packets := index.Find("Flow Duration"), index.Find("Total Fwd Packet")
	if duration < 0 || packets < 0 {
		return false
	}
	fractions, zeros := false, true
	for i := range sample.Rows {
		length, _ := cell.Float(sample.Cell(i, duration), cell.Usual)
		count, _ := cell.Float(sample.Cell(i, packets), cell.Usual)
		if length > longest || count != math.Trunc(count) {
			return false
		}
		fractions, zeros = fractions || length != math.Trunc(length), zeros && length == 0
	}
	// Flows of one packet show no unit, but only the port starts with both addresses.
	return fractions || zeros && names[0] == "src_ip" && names[1] == "dst_ip"
}

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func cicLayout(name, kind string, added ...string) *Layout {
	l := &Layout{
		Name: name, Kind: kind,
		extras:     []string{"Protocol"},
		categories: []string{"Protocol"},
		Aliases:    map[string]string{},
		leftOut: map[string]string{
			"Dst Port": testBedPort, "Destination Port": testBedPort,
			"Fwd Header Length.1": "a copy of another column",
			"Inbound":             "says which side is the local network",
			"SimillarHTTP":        "holds the address of a web page",
		},
		NamesAttacks:  true,
		CountsPayload: true,
		RewriteLabel:  cicLabel,
		WorkingDays:   [][2]time.Time{{day(2017, 7, 3), day(2017, 7, 8)}, {day(2018, 2, 14), day(2018, 3, 3)}},
	}
	for _, spellings := range cicColumns {
		l.Features = append(l.Features, spellings[0])
		for _, other := range spellings[1:] {
			l.Aliases[table.Key(other)] = spellings[0]
		}
	}
	l.Features = slices.Concat(l.Features, added)
	return l
}

// cicLabel reads an attempt, a flow of an attack tool that carried no attack, as
// benign. It also knows what CICFlowMeter writes for want of a label.
func cicLabel(label string) string {
	switch key := table.Key(label); {
	case strings.HasSuffix(key, "attempted"):
		return "benign"
	case key == "needmanuallabel", key == "nolabel":
		return "unlabelled"
	}
	return label
}

// cicColumns has each of CICFlowMeter's features under its present name, and then
// under those of the 2017 and 2018 files where they differ.
var cicColumns = [][]string{
	{"Flow Duration"},
	{"Total Fwd Packet", "Total Fwd Packets", "Tot Fwd Pkts"},
	{"Total Bwd packets", "Total Backward Packets", "Tot Bwd Pkts"},
	{"Total Length of Fwd Packet", "Total Length of Fwd Packets", "TotLen Fwd Pkts"},
	{"Total Length of Bwd Packet", "Total Length of Bwd Packets", "TotLen Bwd Pkts"},
	{"Fwd Packet Length Max", "Fwd Pkt Len Max"},
	{"Fwd Packet Length Min", "Fwd Pkt Len Min"},
	{"Fwd Packet Length Mean", "Fwd Pkt Len Mean"},
	{"Fwd Packet Length Std", "Fwd Pkt Len Std"},
	{"Bwd Packet Length Max", "Bwd Pkt Len Max"},
	{"Bwd Packet Length Min", "Bwd Pkt Len Min"},
	{"Bwd Packet Length Mean", "Bwd Pkt Len Mean"},
	{"Bwd Packet Length Std", "Bwd Pkt Len Std"},
	{"Flow Bytes/s", "Flow Byts/s"},
	{"Flow Packets/s", "Flow Pkts/s"},
	{"Flow IAT Mean"},
	{"Flow IAT Std"},
	{"Flow IAT Max"},
	{"Flow IAT Min"},
	{"Fwd IAT Total", "Fwd IAT Tot"},
	{"Fwd IAT Mean"},
	{"Fwd IAT Std"},
	{"Fwd IAT Max"},
	{"Fwd IAT Min"},
	{"Bwd IAT Total", "Bwd IAT Tot"},
	{"Bwd IAT Mean"},
	{"Bwd IAT Std"},
	{"Bwd IAT Max"},
	{"Bwd IAT Min"},
	{"Fwd PSH Flags"},
	{"Bwd PSH Flags"},
	{"Fwd URG Flags"},
	{"Bwd URG Flags"},
	{"Fwd Header Length", "Fwd Header Len"},
	{"Bwd Header Length", "Bwd Header Len"},
	{"Fwd Packets/s", "Fwd Pkts/s"},
	{"Bwd Packets/s", "Bwd Pkts/s"},
	{"Packet Length Min", "Min Packet Length", "Pkt Len Min"},
	{"Packet Length Max", "Max Packet Length", "Pkt Len Max"},
	{"Packet Length Mean", "Pkt Len Mean"},
	{"Packet Length Std", "Pkt Len Std"},
	{"Packet Length Variance", "Pkt Len Var"},
	{"FIN Flag Count", "FIN Flag Cnt"},
	{"SYN Flag Count", "SYN Flag Cnt"},
	{"RST Flag Count", "RST Flag Cnt"},
	{"PSH Flag Count", "PSH Flag Cnt"},
	{"ACK Flag Count", "ACK Flag Cnt"},
	{"URG Flag Count", "URG Flag Cnt"},
	{"CWR Flag Count", "CWE Flag Count"},
	{"ECE Flag Count", "ECE Flag Cnt"},
	{"Down/Up Ratio"},
	{"Average Packet Size", "Pkt Size Avg"},
	{"Fwd Segment Size Avg", "Avg Fwd Segment Size", "Fwd Seg Size Avg"},
	{"Bwd Segment Size Avg", "Avg Bwd Segment Size", "Bwd Seg Size Avg"},
	{"Fwd Bytes/Bulk Avg", "Fwd Avg Bytes/Bulk", "Fwd Byts/b Avg"},
	{"Fwd Packet/Bulk Avg", "Fwd Avg Packets/Bulk", "Fwd Pkts/b Avg"},
	{"Fwd Bulk Rate Avg", "Fwd Avg Bulk Rate", "Fwd Blk Rate Avg"},
	{"Bwd Bytes/Bulk Avg", "Bwd Avg Bytes/Bulk", "Bwd Byts/b Avg"},
	{"Bwd Packet/Bulk Avg", "Bwd Avg Packets/Bulk", "Bwd Pkts/b Avg"},
	{"Bwd Bulk Rate Avg", "Bwd Avg Bulk Rate", "Bwd Blk Rate Avg"},
	{"Subflow Fwd Packets", "Subflow Fwd Pkts"},
	{"Subflow Fwd Bytes", "Subflow Fwd Byts"},
	{"Subflow Bwd Packets", "Subflow Bwd Pkts"},
	{"Subflow Bwd Bytes", "Subflow Bwd Byts"},
	{"FWD Init Win Bytes", "Init_Win_bytes_forward", "Init Fwd Win Byts"},
	{"Bwd Init Win Bytes", "Init_Win_bytes_backward", "Init Bwd Win Byts"},
	{"Fwd Act Data Pkts", "act_data_pkt_fwd"},
	{"Fwd Seg Size Min", "min_seg_size_forward"},
	{"Active Mean"},
	{"Active Std"},
	{"Active Max"},
	{"Active Min"},
	{"Idle Mean"},
	{"Idle Std"},
	{"Idle Max"},
	{"Idle Min"},
}
