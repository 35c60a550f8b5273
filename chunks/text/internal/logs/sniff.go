package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

var (
	loadBalancerFields = strings.Fields(`type time elb client:port target:port request_processing_time
		target_processing_time response_processing_time elb_status_code target_status_code received_bytes sent_bytes
		request user_agent ssl_cipher ssl_protocol target_group_arn trace_id domain_name chosen_cert_arn
		matched_rule_priority request_creation_time actions_executed redirect_url error_reason target:port_list
		target_status_code_list classification classification_reason conn_trace_id`)
	transformFields = strings.Fields(`transformed_host transformed_uri request_transform_status`)
	s3AccessFields  = strings.Fields(`bucket_owner bucket time remote_ip requester request_id operation key request_uri
		http_status error_code bytes_sent object_size total_time turn_around_time referer user_agent version_id host_id
		signature_version cipher_suite authentication_type host_header tls_version access_point_arn acl_required`)
	defaultFlowFields = strings.Fields(`version account-id interface-id srcaddr dstaddr srcport dstport protocol packets
		bytes start end action log-status`)
	flowFields = append(strings.Fields(`vpc-id subnet-id instance-id tcp-flags type pkt-srcaddr pkt-dstaddr region az-id
		sublocation-type sublocation-id pkt-src-aws-service pkt-dst-aws-service flow-direction traffic-path
		reject-reason resource-type tgw-id tgw-attachment-id`), defaultFlowFields...)
)

// How many fields these logs had before AWS began to add to them.
const (
	oldestLoadBalancerFields = 18
	oldestS3AccessFields     = 18
)

const sniffedLines = 16

// Sniff tells the kind of a log, and its columns, from its start.
func Sniff(sample []byte, edge rows.Edge, newRules bool) (Kind, []string) {
	lines := rows.Lines(sample, edge, sniffedLines)
	for _, line := range lines {
		if names, ok := header(Extended, line); !ok {
			break
		} else if names != nil {
			return Extended, names
		}
	}
	if len(lines) > 0 {
		if names, ok := header(Flow, lines[0]); ok {
			return Flow, names
		}
	}
	// A few lines that do not fit may come first.
	var votes [Flow + 1]int
	var cells [][]byte
	loadBalancer := loadBalancerFields
	for _, line := range lines {
		if bytes.Count(line, []byte{' '}) < 8 {
			continue
		}
		switch cells, _ = split(cells[:0], line, S3Access); {
		case beginsLoadBalancer(cells):
			if votes[LoadBalancer]++; newRules && len(cells) >= len(loadBalancerFields)+len(transformFields) {
				loadBalancer = slices.Concat(loadBalancerFields, transformFields)
			}
		case beginsS3Access(cells):
			votes[S3Access]++
		case len(cells) == len(defaultFlowFields) && string(cells[0]) == "2" && bytes.HasPrefix(cells[2], []byte("eni-")):
			votes[Flow]++
		}
	}
	for kind, names := range [...][]string{LoadBalancer: loadBalancer, S3Access: s3AccessFields, Flow: defaultFlowFields} {
		if votes[kind] > 0 && votes[kind]*3 >= len(lines) {
			return Kind(kind), names
		}
	}
	return Lines, nil
}

// header reports whether a line is part of a header, and the fields that it names, if any.
func header(kind Kind, line []byte) (names []string, ok bool) {
	switch kind {
	case Extended:
		if fields, ok := bytes.CutPrefix(line, []byte("#Fields:")); ok {
			if names = strings.Fields(string(fields)); len(names) == 0 || len(names) > rows.MaxColumns {
				return nil, false
			}
			return rows.Distinct(names), true
		}
		return nil, line[0] == '#' && directive.Match(line)
	case Flow:
		return flowHeader(line)
	}
	return nil, false
}

var directive = regexp.MustCompile(`^#(Version|Software|Date|Start-Date|End-Date|Remark):`)

// flowHeader takes a line of names, most of them known, and one of them a name
// that is no English word.
func flowHeader(line []byte) ([]string, bool) {
	if len(line) > 4096 || bytes.ContainsFunc(line, func(r rune) bool { return (r < 'a' || r > 'z') && r != '-' && r != ' ' && r != '_' }) {
		return nil, false
	}
	names, known, telling := strings.Fields(string(line)), 0, false
	for _, name := range names {
		if slices.Contains(flowFields, strings.ReplaceAll(name, "_", "-")) {
			known++
			telling = telling || strings.ContainsAny(name, "-_") || strings.HasPrefix(name, "src") || strings.HasPrefix(name, "dst")
		}
	}
	if !telling || known < 2 || known*3 < len(names) {
		return nil, false
	}
	return rows.Distinct(names), true
}

func beginsLoadBalancer(cells [][]byte) bool {
	if len(cells) < 4 || !hasShape(cells[1], "0000-00-00T00:00:00") {
		return false
	}
	switch string(cells[0]) {
	case "http", "https", "h2", "h3", "grpcs", "ws", "wss":
		return true
	}
	return bytes.HasPrefix(cells[2], []byte("app/"))
}

func beginsS3Access(cells [][]byte) bool {
	// Web servers have the time as their fourth field.
	return len(cells) > 6 && hasShape(cells[2], "00/???/0000:00:00:00 ") && bytes.IndexByte(cells[6], '.') > 0
}

// hasShape reports whether text begins as shape does, in which 0 is any digit
// and ? any byte.
func hasShape(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i, c := range []byte(shape) {
		if c != '?' && c != text[i] && (c != '0' || text[i]-'0' > 9) {
			return false
		}
	}
	return true
}

var (
	stamped = regexp.MustCompile(`^\W{0,2}(\d{2,4}[-/.:]\d\d[-/.:]\d\d|[A-Z][a-z]{2} [ \d]?\d \d\d:|[IWEF]\d{4} |\d{10}|[A-Z]{4,8}\W)`)
	leveled = regexp.MustCompile(`(?i)(^|[\s\[|])(trace|debug|info|notice|warn|warning|error|fatal|critical|severe)([\s\]|:]|$)`)
	// Python's and Java's logging put a comma before the milliseconds.
	millis = regexp.MustCompile(`^\S*( \S*)?\d\d:\d\d:\d\d,\d{3}[ \]]`)
)

// IsApplicationLog reports whether a text's lines begin as programs begin the
// lines that they log, with a time and a level, and so are no table.
func IsApplicationLog(sample []byte, edge rows.Edge) bool {
	lines, logged := rows.Lines(sample, edge, sniffedLines), 0
	for i, line := range lines {
		start := line[:min(len(line), 96)]
		if stamped.Match(start) && (millis.Match(start) || leveled.Match(start)) {
			logged++
		} else if i == 0 && bytes.ContainsAny(line, ",;|\t") { // it may be a header; a banner is not
			return false
		}
	}
	return logged > 1 || logged == 1 && len(lines) == 1
}
