package host

// IsInterruptedSleep reports the error that the sleep processor flags on a sound message at shutdown.
func IsInterruptedSleep(err error) bool { return err.Error() == "processor stopped" }
