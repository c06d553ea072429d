package sql

import (
	"errors"
	"strconv"

	"github.com/sijms/go-ora/v2/network"
)

// oracleStates lists errors by the SQLSTATE that PostgreSQL would give them.
var oracleStates = states{
	// The row is at fault.
	"22000": {
		1426, 1428, 1438, 1476, 1722, 6502, // a number of the wrong form or size
		1830, 1839, 1840, 1841, 1843, 1847, 1849, 1850, 1851, 1852, 1858, 1861, 1878, // a time
		1401, 1461, 1465, 1489, 12899, // the length or form of a text
		31011, 40441, // XML and JSON
	},
	"21000": {1427, 30926},
	"23502": {1400, 1407},
	"23503": {2291, 2292},
	"23505": {1},
	"23514": {2290, 14400},
	"40002": {2091}, // a deferred constraint
	"44000": {1402, 28115},
	"P0001": {6510, 6592},
	"P0002": {1403},
	"P0003": {1422},

	// The row is not at fault.
	"08000": {28, 1012, 2396, 3113, 3114, 3135, 12537},
	"25006": {1456, 16000},
	"28000": {1005, 1017, 1045, 12660, 28000, 28001, 28040},
	"3D000": {12505, 12514},
	"40001": {60, 8177},
	"42501": {1031, 41900},
	"42601": {900, 903, 907, 911, 913, 917, 923, 932, 933, 936, 947, 1008, 6550},
	"42703": {904},
	"42P01": {942},
	"53000": {18, 20, 257, 1536, 1652, 1653, 1654, 4030, 4031, 12516, 12519, 12520, 30036},
	"55P03": {54, 2049, 30006},
	"57000": {1013, 1033, 1034, 1089, 1109, 12528},
}

// RAISE_APPLICATION_ERROR gives these numbers.
const firstApplicationError, lastApplicationError = 20_000, 20_999

func oracleFault(err error) (fault, bool) {
	e, ok := errors.AsType[*network.OracleError](err)
	if !ok {
		return fault{}, false
	}
	return fault{
		code: strconv.Itoa(e.ErrCode), state: oracleStates.of(e.ErrCode, generalState), text: e.Error(),
		raised: firstApplicationError <= e.ErrCode && e.ErrCode <= lastApplicationError,
	}, true
}
