package field

import (
	"regexp"
	"sync"
)

// Parts that several spellings share.
const (
	from    = `(src|source|orig|client)`
	to      = `(dst|dest|destination|resp|server)`
	address = `(ip(v?[46])?(addr(ess)?)?|[46]?addr(ess)?)`
	port    = `(transport)?(port(num(ber)?)?|pt)`
	unit    = `(ms|us|ns|msec|(milli|micro|nano)?seconds)?`
	clock   = `(time(stamp)?|date(time)?)(utc)?`
	packets = `(packets|pkts)`
	nat     = `(xlate|nat|postnat|postnapt)`
)

// spellings match the table.Key of a name, and the first field that matches wins. The
// second pattern is of names that could mean anything outside a table of flows.
var spellings = [count][2]string{
	Start: {
		`@?(flow|event)?(start|first|s)?` + clock + `|ts|(date|bidirectional)?firstseen` + unit + `|(time)?flowstart` + unit + `|dateflowstart|eventstart|firstswitched|tfirst`,
		`start|first|firsttime` + unit,
	},
	End: {
		`(flow)?(end|last|l)` + clock + `|(date|bidirectional)?lastseen` + unit + `|(time)?flowend` + unit + `|dateflowend|eventend|lastswitched|tlast`,
		`te|end|last`,
	},
	Time: {
		`createdat|(src2dst|dst2src)(first|last)seen` + unit + `|(time|date(flow)?)received` + unit + `|writets|indextime|event(created|ingested)`,
		`tr|received|treceived`,
	},
	Duration:    {`(flow|event|bidirectional)?duration` + unit + `|dur`, `td`},
	Source:      {`(ipv[46])?` + from + address + `|ip(src|source)|saddr|idorigh`, `sa`},
	Destination: {`(ipv[46])?` + to + address + `|ip(dst|dest)|daddr|idresph`, `da`},
	Address: {
		`(ipv[46])?(remote|local)` + address + `|ip|ipaddr(ess)?|(in|out)?(src|source|dst|dest|destination)(mac(addr(ess)?)?|oui)|(orig|resp)l2addr|` +
			`(ipv?[46]?|bgp(ipv[46])?)?nexthop` + address + `?|(pkt|` + nat + `)(` + from + `|` + to + `)` + address + `|(` + from + `|` + to + `)` + nat + address,
		`nh|nhb|ismc|odmc|idmc|osmc|(src|dst)[46]?net`,
	},
	SourcePort:      {`(l4|tcp|udp)?(sport(num(ber)?)?|` + from + port + `)|idorigp|portsrc`, `sp`},
	Port:            {`(l4|tcp|udp)?(ds?port(num(ber)?)?|` + to + port + `)|idrespp|portdst`, `dp`},
	TranslatedPort:  {nat + from + port + `|` + from + nat + port, `xsp|nsp`},
	Protocol:        {`(ip|l4)?proto(col)?|(network)?transport|protocolidentifier`, `pr`},
	Service:         {`service|appproto|networkprotocol`},
	SentPackets:     {`(in|src2dst|` + from + `)` + packets + `|spkts|flowpktstoserver|tot(al)?fwd(packets?|pkts)|packetdeltacount`, `ipkt|` + packets},
	SentBytes:       {`(in|src2dst|src|source|client|origip)bytes|sbytes|flowbytestoserver|totallengthoffwdpackets?|totlenfwdpkts|octetdeltacount`, `ibyt|bytes|octets`},
	ReceivedPackets: {`(out|dst2src|` + to + `)` + packets + `|dpkts|flowpktstoclient|tot(al)?(bwd|backward)(packets?|pkts)`, `opkt`},
	ReceivedBytes:   {`(out|dst2src|dst|dest|destination|server|respip)bytes|dbytes|flowbytestoclient|totallengthofbwdpackets?|totlenbwdpkts`, `obyt`},
	Packets:         {`(tot|bidirectional|network)` + packets},
	Bytes:           {`(tot|bidirectional|network)bytes`},
	Flags:           {`(client)?tcpflags|tcptcpflagsts|tcpcontrolbits`, `flg|flags`},
	ReceivedFlags:   {`servertcpflags|tcptcpflagstc`},
	ICMPType:        {`icmptype`},
	ICMPCode:        {`icmpcode`},
	Sampling:        {`sampling(rate|interval)`},
	Exporter:        {`(sampler|exporter|router)` + address + `|ip[46]router`, `ra`},
	InputInterface:  {`inputsnmp|inif|ingressinterface`, `in|input|interfaceid`},
	OutputInterface: {`outputsnmp|outif|egressinterface`, `out|output`},
	Action:          {``, `action`},
	RowNumber:       {`index|indexlevel\d+|idx|row(num(ber)?|no)?|unnamed:\d+|#|(line|record|serial)(num(ber)?|no)`, `no|seq|sequencenum(ber)?`},
	RecordID:        {`(row|record|flow|session|conn(ection)?|event|(network)?community|sample|pkseq|u|uu|gu)?id`},
	Metadata:        {`@version`, `exid|exportsysid|sourcetype|splunkserver|linecount|punct`},
	Local:           {`local(orig|resp)`},
	Verdict:         {`(ids|malware|ashula)detection|verdict|alert(ed)?|prediction|predicted(label|class)?`},
	AttackName:      {`attack(s|cat(egory)?|type|name|class|family)?|detailedlabel|subcategory|(malware|threat)(family|name|type)`},
	AttackDetail:    {`attack(id|num(ber)?|desc(ription)?)`},
	Difficulty:      {`difficulty(level|score)?`},
	Provenance:      {`dataset|file(name)?|sourcefile`},
	Name:            {`(src|dst|source|dest|destination|client|server|remote|http|dns|tls|ssl)?(user|account|login|email|host|computer|machine|device|domain|fqdn|url|uri|sni)(name|id)?|servername`},
}

// shipperMetadata matches the name itself, as the dots and underscores tell it from a feature's.
var shipperMetadata = regexp.MustCompile(`^(?:(?:@metadata|agent|beat|ecs|elastic_agent|data_stream|fileset|input|observer|log\.file)\..+|` +
	`log\.offset|event\.(?:module|sequence|original)|_(?:score|version|seq_no|raw|cd|bkt|serial|si))$`)

var (
	sourceWord      = regexp.MustCompile(`(^|[^a-z])(src|source|orig|client|from)`)
	destinationWord = regexp.MustCompile(`(^|[^a-z])(dst|dest|resp|server|to\b)`)
)

type pattern struct{ anywhere, inFlows *regexp.Regexp }

var patterns = sync.OnceValue(func() []pattern {
	whole := func(text string) *regexp.Regexp {
		if text == "" {
			return nil
		}
		return regexp.MustCompile("^(?:" + text + ")$")
	}
	compiled := make([]pattern, count)
	for f, s := range spellings {
		compiled[f] = pattern{whole(s[0]), whole(s[1])}
	}
	return compiled
})
