package limit

// Limits of the dashboard. Sizes are in bytes.
const (
	DashboardToken   = 16        // the shortest token, in characters
	DashboardRequest = 16 << 10  // a request's headers, and the body of a login
	DashboardForm    = 1 << 20   // any other body; escaping can triple a payload
	DashboardShown   = 64 << 10  // of a payload, meta or result on a page
	DashboardEdited  = 256 << 10 // a payload that can be corrected on a page
	MetricNames      = 100       // destinations that metrics tell apart
)
