package limit

// Of the command line's input, in bytes.
const (
	Config = 1 << 20                 // the config file
	Line   = Payload + Meta + 16<<10 // a line of JSON Lines
)
