package host

import "strings"

// IsInterruptedSleep reports the error that the sleep processor flags on a sound message at shutdown.
func IsInterruptedSleep(err error) bool { return err.Error() == "processor stopped" }

// IsUnparsedContent reports the error of a Bloblang mapping that read `this` from a message that is not JSON.
func IsUnparsedContent(err error) bool {
	return strings.Contains(err.Error(), "unable to reference message as structured")
}
