package layout

import (
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/table"
)

// Known are tried in order.
var Known = []*Layout{Kyoto, kdd, cic, cicCorrected, cicPython, unsw, netflow}

// Reasons that several layouts share.
const (
	testBedPort = "a destination port, which in a test bed stands for the attack"
	randomValue = "a random number that the sender picks"
)

// Kyoto is also what AnoShift's Parquet files are read as.
var Kyoto = &Layout{
	Name: "Kyoto 2006+",
	Kind: "kyoto",
	Features: strings.Fields(`duration service source_bytes destination_bytes count same_srv_rate
		serror_rate srv_serror_rate dst_host_count dst_host_srv_count dst_host_same_src_port_rate
		dst_host_serror_rate dst_host_srv_serror_rate flag`),
	categories: []string{"service", "flag"},
	Trailers: [][]string{
		strings.Fields(`ids_detection malware_detection ashula_detection label source_ip_address
			source_port_number destination_ip_address destination_port_number start_time protocol`),
		{"label", "timestamp"},
		{"label"},
		{},
	},
	marker:        "flag",
	markerValues:  conn.States,
	lists:         []string{"service", "ids_detection", "malware_detection", "ashula_detection"},
	Labels:        map[string]table.Label{"1": table.Benign, "-1": table.Attack, "-2": table.Attack},
	DateInName:    true,
	CountsPayload: true,
}

var kdd = &Layout{
	Name: "NSL-KDD or KDD Cup 99",
	Kind: "kdd",
	Features: strings.Fields(`duration protocol_type service flag src_bytes dst_bytes land wrong_fragment
		urgent hot num_failed_logins logged_in num_compromised root_shell su_attempted num_root
		num_file_creations num_shells num_access_files num_outbound_cmds is_host_login is_guest_login
		count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate
		diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
		dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
		dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate`),
	categories:   []string{"protocol_type", "service", "flag"},
	Trailers:     [][]string{{"label", "difficulty"}, {"label"}, {}},
	marker:       "flag",
	markerValues: conn.States,
	NamesAttacks: true,
}

var unsw = &Layout{
	Name: "UNSW-NB15",
	Kind: "unsw",
	Features: strings.Fields(`dur proto service state spkts dpkts sbytes dbytes sttl dttl sload dload sloss dloss
		sinpkt dinpkt sjit djit swin dwin tcprtt synack ackdat smean dmean trans_depth response_body_len
		ct_srv_src ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm is_ftp_login
		ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports`),
	categories: []string{"proto", "service", "state"},
	Aliases: map[string]string{
		"smeansz": "smean", "dmeansz": "dmean", "resbdylen": "response_body_len", "sintpkt": "sinpkt", "dintpkt": "dinpkt",
	},
	leftOut: map[string]string{
		"dsport": testBedPort, "stcpb": randomValue, "dtcpb": randomValue,
		"rate": "follows from the packets and the duration, and the full files lack it",
	},
	headerless: strings.Fields(`srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service
		sload dload spkts dpkts swin dwin stcpb dtcpb smean dmean trans_depth response_body_len sjit djit
		stime ltime sinpkt dinpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd
		is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm
		ct_dst_sport_ltm ct_dst_src_ltm attack_cat label`),
	marker:       "state",
	markerValues: strings.Fields("ACC CLO CON ECO ECR FIN INT MAS PAR REQ RST TST TXD URH URN"),
	NamesAttacks: true,
}

// netflow is nProbe's export, as in the NF data sets. Each version adds columns to
// the one before: the features are those of v1, and the extras those of v2 and v3.
var netflow = &Layout{
	Name:     "NetFlow",
	Kind:     "netflow",
	Features: strings.Fields(`PROTOCOL L7_PROTO IN_BYTES IN_PKTS OUT_BYTES OUT_PKTS TCP_FLAGS FLOW_DURATION_MILLISECONDS`),
	extras: strings.Fields(`CLIENT_TCP_FLAGS SERVER_TCP_FLAGS DURATION_IN DURATION_OUT MIN_TTL MAX_TTL
		LONGEST_FLOW_PKT SHORTEST_FLOW_PKT MIN_IP_PKT_LEN MAX_IP_PKT_LEN SRC_TO_DST_SECOND_BYTES
		DST_TO_SRC_SECOND_BYTES RETRANSMITTED_IN_BYTES RETRANSMITTED_IN_PKTS RETRANSMITTED_OUT_BYTES
		RETRANSMITTED_OUT_PKTS SRC_TO_DST_AVG_THROUGHPUT DST_TO_SRC_AVG_THROUGHPUT NUM_PKTS_UP_TO_128_BYTES
		NUM_PKTS_128_TO_256_BYTES NUM_PKTS_256_TO_512_BYTES NUM_PKTS_512_TO_1024_BYTES
		NUM_PKTS_1024_TO_1514_BYTES TCP_WIN_MAX_IN TCP_WIN_MAX_OUT ICMP_TYPE ICMP_IPV4_TYPE DNS_QUERY_TYPE
		DNS_TTL_ANSWER FTP_COMMAND_RET_CODE
		SRC_TO_DST_IAT_MIN SRC_TO_DST_IAT_MAX SRC_TO_DST_IAT_AVG SRC_TO_DST_IAT_STDDEV
		DST_TO_SRC_IAT_MIN DST_TO_SRC_IAT_MAX DST_TO_SRC_IAT_AVG DST_TO_SRC_IAT_STDDEV`),
	categories:   []string{"PROTOCOL", "L7_PROTO"},
	leftOut:      map[string]string{"L4_DST_PORT": testBedPort, "DNS_QUERY_ID": randomValue},
	NamesAttacks: true,
}
