package jdbc

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

var (
	// sqlServerSyntax matches the URLs of Microsoft's driver and of jTDS: a host, an instance, a port, a database and parameters.
	sqlServerSyntax = regexp.MustCompile(`(?is)^jdbc:(?:jtds:)?sqlserver://([^\\:/;\[]*|\[[^\]]*\])(?:\\([^:/;]*))?(?::(\d*))?(?:/([^;]*))?(;.*)?$`)
	// sqlServerParameter matches a name and a value, which is in braces if it may hold a semicolon.
	sqlServerParameter = regexp.MustCompile(`;\s*([^=;]*?)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))`)
)

func readSQLServer(text string) (a address, ok bool) {
	m := sqlServerSyntax.FindStringSubmatch(text)
	if m == nil {
		return address{}, false
	}
	a.parameters = map[string]string{}
	for _, p := range sqlServerParameter.FindAllStringSubmatch(m[5], -1) {
		a.parameters[strings.ToLower(p[1])] = strings.ReplaceAll(p[2], "}}", "}") + strings.TrimSpace(p[3])
	}
	take := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, a.parameters[name])
			delete(a.parameters, name)
		}
		return value
	}
	a.hosts, a.name = cmp.Or(take("servername"), m[1], "localhost"), cmp.Or(take("databasename", "database"), m[4])
	if port := cmp.Or(take("portnumber", "port"), m[3]); port != "" {
		a.hosts += ":" + port
	}
	// jTDS goes by the instance if it has a port too, and Microsoft's driver by the port, as Sluice does.
	isJTDS := strings.HasPrefix(strings.ToLower(text), "jdbc:jtds:")
	if instance := cmp.Or(take("instancename", "instance"), m[2]); instance != "" {
		if a.parameters["instance"] = instance; isJTDS {
			a.hosts = m[1]
		}
	}
	a.domain, a.parameters["user"] = take("domain"), take("user", "username")
	if isJTDS {
		a.parameters["ssl"] = cmp.Or(a.parameters["ssl"], "off")
	}
	return a, true
}

// sqlServerTLS goes by ssl for jTDS, and else by encrypt, which is off in the version of Microsoft's driver that comes with Mirth.
func sqlServerTLS(parameters map[string]string) (_ url.Values, verifies bool) {
	ssl, encrypt := strings.ToLower(parameters["ssl"]), strings.ToLower(parameters["encrypt"])
	trusts := strings.EqualFold(parameters["trustservercertificate"], "true")
	switch {
	case encrypt == "strict":
		return url.Values{"encrypt": {"strict"}}, true
	case ssl == "authenticate", encrypt == "true" && !trusts:
		return url.Values{"encrypt": {"true"}}, true
	case ssl == "off":
		return url.Values{"encrypt": {"disable"}}, false
	case ssl == "require", encrypt == "true":
		return url.Values{"encrypt": {"true"}, "trustservercertificate": {"true"}}, false
	}
	return url.Values{"encrypt": {"false"}, "trustservercertificate": {"true"}}, false
}
