package node

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// installation returns the token of [connector.Env] for the node with a data folder.
func installation(data string) string {
	host, _ := os.Hostname()     // Where either is unknown,
	data, _ = filepath.Abs(data) // the other still tells most nodes apart.
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(host+"\x00"+data)))
}
