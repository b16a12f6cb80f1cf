package limit

// Of what destinations answer, in bytes.
const (
	// Echo is how much of a reply or of stderr is looked at. It is far more than
	// an error shows, so a secret that its edge cuts in two is not shown.
	Echo         = 64 << 10
	ReplyHeaders = 256 << 10
	RedisReply   = 4 << 20
)
