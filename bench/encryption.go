package main

import (
	"context"
	"fmt"
	"strings"
)

// encryptionRow shows what a key costs. The MLLP channel has the most to seal and to hash for each message.
func (b *bench) encryptionRow(ctx context.Context) (lines []line, err error) {
	withKey := fmt.Sprintf("encryption: {keys: [%q]}", strings.Repeat("5a", 32))
	for _, work := range plainWorks {
		sealed := &contender{name: "sluice-encrypted", plan: work.plan, launch: b.sluice(withKey + work.config)}
		plain := &contender{name: "sluice", plan: work.plan, launch: b.sluice(work.config)}
		if err := b.contest(ctx, sealed, plain); err != nil {
			return nil, err
		}
		lines = append(lines, compareRates(work.name+", encrypted", sealed, "with no key", plain, atLeast(0.9)))
	}
	return lines, nil
}
