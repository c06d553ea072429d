package jdbc

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

var (
	// oracleSyntax matches a user, a password, what names the database, and parameters.
	oracleSyntax = regexp.MustCompile(`(?is)^jdbc:oracle:\w+:(?:([^/@]*)/"?(.*?)"?)?@([^@?]*)(?:\?(.*))?$`)
	// easyConnect matches a protocol, hosts, and a SID or a service.
	easyConnect = regexp.MustCompile(`(?i)^(?:(tcps?):)?(?://)?([^/]+?)(?::([^:/]*[^:/\d][^:/]*)|/([^/:]+))$`)
	// descriptorEntry matches the innermost brackets of a descriptor such as (DESCRIPTION=(ADDRESS=(HOST=db)…)…).
	descriptorEntry   = regexp.MustCompile(`\(\s*(\w+)\s*=\s*([^()]*?)\s*\)`)
	descriptorAddress = regexp.MustCompile(`(?i)\(\s*ADDRESS\s*=(?:\s*\([^()]*\))*`)
)

// readOracle cannot read a URL that has only an alias, whose meaning is in the server's tnsnames.ora.
func readOracle(text string) (a address, ok bool) {
	m := oracleSyntax.FindStringSubmatch(text)
	if m == nil {
		return address{}, false
	}
	a.parameters = readQuery(m[4])
	if m[1] != "" {
		a.parameters["user"], a.parameters["password"] = m[1], m[2]
	}
	var protocol, sid string
	if where := strings.TrimSpace(m[3]); strings.HasPrefix(where, "(") {
		var listed []string
		for _, one := range descriptorAddress.FindAllString(where, -1) {
			entries := readDescriptor(one)
			listed = append(listed, entries["host"]+":"+cmp.Or(entries["port"], "1521"))
		}
		entries := readDescriptor(where)
		protocol, a.hosts, sid, a.name = entries["protocol"], strings.Join(listed, ","), entries["sid"], entries["service_name"]
	} else if m := easyConnect.FindStringSubmatch(where); m != nil {
		protocol, a.hosts, sid, a.name = m[1], m[2], m[3], m[4]
	}
	if sid != "" {
		a.parameters["sid"], a.name = sid, ""
	}
	if strings.EqualFold(protocol, "tcps") {
		a.parameters["ssl"] = "true"
	}
	return a, a.hosts != "" && sid+a.name != ""
}

func readDescriptor(text string) map[string]string {
	entries := map[string]string{}
	for _, m := range descriptorEntry.FindAllStringSubmatch(text, -1) {
		entries[strings.ToLower(m[1])] = m[2]
	}
	return entries
}

// oracleTLS leaves it to the server to ask for Oracle's own encryption, as Java's driver does.
func oracleTLS(parameters map[string]string) (_ url.Values, verifies bool) {
	if parameters["ssl"] == "true" {
		return url.Values{"ssl": {"true"}}, true
	}
	return url.Values{"encryption": {"accepted"}}, false
}
