package paddleoutbox

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// ErrUnknownOutcome says that a call failed and yet may have taken effect, as
// after a time-out, a lost connection or a 5xx. Test for it with errors.Is.
var ErrUnknownOutcome = errors.New("unknown outcome")

// Error is an answer from Paddle that is not a success. Find it with errors.As.
//
// From [Queue.Wait] it is read back from the row's last error, where a long Detail
// or list of Fields is cut short.
type Error struct {
	Status    int    // HTTP's
	Code      string // such as "customer_already_exists"; empty if a proxy answered
	Detail    string
	Fields    []FieldError
	RequestID string // what Paddle's support asks for
	// RetryAfter is how long Paddle asked [Paddle.Do] to wait, if it did.
	RetryAfter time.Duration
}

// FieldError says what is wrong with one field.
type FieldError struct{ Field, Message string }

func (e *Error) Error() string {
	answer := paddle.Error{Status: e.Status, Code: e.Code, Detail: e.Detail, RequestID: e.RequestID}
	for _, f := range e.Fields {
		answer.Fields = append(answer.Fields, paddle.FieldError(f))
	}
	return answer.Error()
}

// callError is one text for several causes.
type callError struct {
	text   string
	causes []error
}

func (e *callError) Error() string   { return e.text }
func (e *callError) Unwrap() []error { return e.causes }

// explainReply leaves out the relay's class of err, which would steer the row of
// a handler that returned it.
func explainReply(err error, secrets []string) error {
	class, classed := errors.AsType[*retry.Error](err)
	if !classed {
		return err
	}
	cause := class.Err
	if answer, ok := errors.AsType[*paddle.Error](err); ok {
		e := &Error{Status: answer.Status, Code: answer.Code, Detail: answer.Detail, RequestID: answer.RequestID, RetryAfter: class.After}
		for _, f := range answer.Fields {
			e.Fields = append(e.Fields, FieldError(f))
		}
		cause = e
	}
	out := &callError{clean.Error(err.Error(), secrets), []error{cause}}
	if class.Doubt {
		out.text, out.causes = ErrUnknownOutcome.Error()+": "+out.text, append(out.causes, ErrUnknownOutcome)
	}
	return out
}

func explainRow(row outbox.Row, failed error) error {
	out := &callError{failed.Error(), []error{failed}}
	if e := storedError(row.LastError); e != nil && operation.Find(row.Operation) != nil {
		out.causes = append(out.causes, e)
	}
	if row.Failure == outbox.Unknown || row.InDoubt && !row.DiscardedAt.IsZero() {
		out.causes = append(out.causes, ErrUnknownOutcome)
	}
	return out
}

// What follows a quote may be the payload's own text, so an answer starts before any.
var (
	storedAnswer = regexp.MustCompile(`^[^"]*?\bpaddle (\S+): (.*) \(HTTP (\d+)(?:, request (\S+))?\)`)
	storedPage   = regexp.MustCompile(`^HTTP ([013-9]\d\d): (.*)`)
	storedField  = regexp.MustCompile(`; ([\w.\[\]()/-]+): `)
)

// storedError undoes paddle.Error.Error, or returns nil.
func storedError(text string) *Error {
	m := storedAnswer.FindStringSubmatch(text)
	if m == nil {
		if m = storedPage.FindStringSubmatch(text); m == nil {
			return nil
		}
		m = []string{"", "", m[2], m[1], ""}
	}
	parts := storedField.Split(m[2], -1)
	e := &Error{Code: m[1], Detail: parts[0], RequestID: m[4]}
	e.Status, _ = strconv.Atoi(m[3])
	for i, field := range storedField.FindAllStringSubmatch(m[2], -1) {
		e.Fields = append(e.Fields, FieldError{field[1], parts[i+1]})
	}
	return e
}
