package auth_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/auth/authtest"
)

func TestEveryMethodRejectsLesserRoles(t *testing.T) {
	service := auth.New(auth.Options{AuditLog: auth.NewAuditLog(authtest.NoAudit{})})
	as := func(actor auth.Actor) reflect.Value { return reflect.ValueOf(service.As(actor)) }
	authtest.CheckRoles(t, as, map[string]auth.Role{
		"SignInLink": auth.Viewer, "ChangeOwnPassword": auth.Viewer,
		"Users": auth.Admin, "AddUser": auth.Admin, "RemoveUser": auth.Admin, "SetRights": auth.Admin, "SetPassword": auth.Admin,
		"Tokens": auth.Admin, "CreateToken": auth.Admin, "RevokeToken": auth.Admin,
	}, "SignInLink", "ChangeOwnPassword", "Users", "AddUser", "RemoveUser", "SetRights", "SetPassword", "Tokens", "CreateToken", "RevokeToken")
}

func TestRolesIncludeLesserOnes(t *testing.T) {
	for has, may := range map[auth.Role][]auth.Role{"": nil, "root": nil, auth.Viewer: {auth.Viewer}, auth.Operator: {auth.Viewer, auth.Operator}, auth.Admin: {auth.Viewer, auth.Operator, auth.Admin}} {
		for _, role := range append(auth.Roles(), "", "root") {
			if got := (auth.Actor{Name: "someone", Role: has}).May(role); got != slices.Contains(may, role) {
				t.Errorf("May(%q) is %t for the role %q", role, got, has)
			}
		}
	}
}

func TestChannelsCoverOnlyWhatTheyAlwaysMatch(t *testing.T) {
	lab := auth.Channels{"adt", "lab-*", "*s"}
	for pattern, want := range map[string]bool{
		"adt": true, "lab-in": true, "lab-*": true, "lab-*-out": true, "*ers": true,
		"ADT": false, "adt2": false, "adt*": false, "lab*": false, "*": false, "@alerts": false,
	} {
		if got := lab.Covers(auth.Channels{pattern}); got != want {
			t.Errorf("%v covers %s: %t", lab, pattern, got)
		}
	}
	if lab.Covers(nil) || !auth.Channels(nil).Covers(lab) {
		t.Error("no limit must be wider than any")
	}
}
