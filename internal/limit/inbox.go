package limit

// Of Paddle's events, in bytes.
const (
	Event     = Payload - 1<<10 // leaves room for the field that the inbox adds
	Signature = 2 << 10         // the Paddle-Signature header
)
