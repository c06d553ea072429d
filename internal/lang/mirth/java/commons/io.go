package commons

import (
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/mirth/java/jdk"
)

// fileName returns what follows the last separator of Unix or of Windows.
func fileName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// cutExtension divides a path at the last dot of its file's name.
func cutExtension(path string) (before, extension string) {
	if !strings.Contains(fileName(path), ".") {
		return path, ""
	}
	dot := strings.LastIndexByte(path, '.')
	return path[:dot], path[dot+1:]
}

func withoutExtension(path string) string {
	before, _ := cutExtension(path)
	return before
}

var filenameUtils = members{
	"getName":         edit(fileName),
	"getBaseName":     edit(func(path string) string { return fileName(withoutExtension(path)) }),
	"removeExtension": edit(withoutExtension),
	"getExtension":    edit(func(path string) string { _, extension := cutExtension(path); return extension }),
}

var ioUtils = members{
	"toString":    overloads{(*jdk.InputStream).Text, func(in *jdk.InputStream) string { return in.Text("UTF-8") }},
	"toByteArray": (*jdk.InputStream).Bytes,
}
