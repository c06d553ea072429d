package sql

import (
	"errors"
	"strconv"

	mssql "github.com/microsoft/go-mssqldb"
)

// sqlServerStates lists errors by the SQLSTATE that PostgreSQL would give them.
var sqlServerStates = states{
	// The row is at fault.
	"21000": {512, 8672},
	"22000": {
		220, 232, 234, 235, 244, 245, 248, 293, 8114, 8115, 8134, 8169, // a number or an identifier of the wrong form or size
		241, 242, 295, 296, 298, 517, 535, // a time
		536, 537, 2628, 8152, // the length of a text
		9400, 9402, 9411, 9420, 9421, 9436, 9455, 13609, // XML and JSON
	},
	"23000": {547}, // a foreign key or CHECK
	"23502": {515},
	"23505": {2601, 2627},
	"44000": {550},
	"54000": {511, 1946},
	"54001": {217, 530},
	"P0001": {3609, 3616}, // a trigger has rolled back

	// The row is not at fault.
	"25006": {976, 978, 3906},
	"28000": {18452, 18456, 18470, 18486, 18487, 18488},
	"3D000": {911, 4060, 4063},
	"40000": {3902, 3930, 3998}, // the transaction has been rolled back, or can only be
	"40001": {1205, 3960},
	"42501": {229, 230, 262, 297, 916},
	"42601": {102, 105, 109, 110, 137, 156, 201, 206, 213, 257, 1033, 2812, 8144},
	"42703": {207},
	"42P01": {208},
	"53000": {701, 1101, 1105, 1204, 8645, 9002, 10928, 17809, 40501},
	"55P03": {1222},
	"57000": {596, 922, 6005, 18401, 40197, 40613},
}

// firstOwnError is the lowest number that RAISERROR and THROW can give.
const firstOwnError = 50_000

func sqlServerFault(err error) (fault, bool) {
	e, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return fault{}, false
	}
	if len(e.All) > 0 { // the driver gives the last, which only follows from the first
		e = e.All[0]
	}
	number := int(e.Number)
	return fault{code: strconv.Itoa(number), state: sqlServerStates.of(number, generalState), text: e.Message, raised: number >= firstOwnError}, true
}
