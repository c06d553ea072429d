package e2e

import "testing"

func TestHospitalStreamExamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"highs", "overdue"} {
		testedExample(t, name)
	}
}
