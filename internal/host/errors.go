package host

import (
	"regexp"
	"strings"
)

// IsInterruptedSleep reports the error that the sleep processor flags on a sound message at shutdown.
func IsInterruptedSleep(err error) bool { return err.Error() == "processor stopped" }

// IsContentNotJSON reports the error of a mapping that reads this, on a message that is not JSON.
func IsContentNotJSON(err error) bool {
	return strings.Contains(err.Error(), "unable to reference message as structured")
}

var textForNumber = regexp.MustCompile(`types (string .*and number|number .*and string)|(divide|multiply|subtract|modulo) types .*string|expected number value, got string`)

// IsTextForNumber reports the error of a mapping that met a string where it needs a number.
func IsTextForNumber(err error) bool { return textForNumber.MatchString(err.Error()) }
