package gcptest

import (
	"cmp"
	"fmt"
	"net/http"
)

// apiError is a google.rpc.Status, with the reason of its ErrorInfo.
type apiError struct {
	code                    int
	status, message, reason string
}

var statusNames = map[int]string{
	400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 409: "ALREADY_EXISTS",
	429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
}

func errorf(code int, format string, args ...any) *apiError {
	return &apiError{code: code, status: cmp.Or(statusNames[code], "UNKNOWN"), message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *apiError {
	return errorf(http.StatusBadRequest, format, args...)
}

func notFound(resource string) *apiError {
	return errorf(http.StatusNotFound, "Resource '%s' was not found", resource)
}

func failedPrecondition(format string, args ...any) *apiError {
	err := invalid(format, args...)
	err.status = "FAILED_PRECONDITION"
	return err
}

// require returns an error unless something holds. cmp.Or then picks the first of a list of them.
func require(holds bool, format string, args ...any) *apiError {
	if holds {
		return nil
	}
	return invalid(format, args...)
}

func (e *apiError) because(reason string) *apiError {
	e.reason = reason
	return e
}

// injected returns the commonest error of a status.
func injected(status int) *apiError {
	switch status {
	case http.StatusUnauthorized:
		return errorf(status, "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or other valid authentication credential.")
	case http.StatusForbidden:
		return errorf(status, "The caller does not have permission").because("IAM_PERMISSION_DENIED")
	case http.StatusTooManyRequests:
		return errorf(status,
			"Quota exceeded for quota metric 'Requests' and limit 'Requests per minute' for consumer 'project_number:%s'.", ProjectNumber).because("RATE_LIMIT_EXCEEDED")
	case http.StatusServiceUnavailable:
		return errorf(status, "The service is currently unavailable.")
	}
	return errorf(status, "%s", http.StatusText(status))
}

func (e *apiError) write(w http.ResponseWriter) {
	if e.code == http.StatusRequestEntityTooLarge {
		w.Header().Set("Content-Type", "text/html; charset=UTF-8")
		w.WriteHeader(e.code)
		fmt.Fprint(w, "<!DOCTYPE html>\n<html lang=en>\n<title>Error 413 (Request Entity Too Large)!!1</title>\n<p>Your client issued a request that was too large.\n")
		return
	}
	body := map[string]any{"code": e.code, "message": e.message, "status": e.status}
	if e.reason != "" {
		body["details"] = []map[string]string{
			{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": e.reason, "domain": "googleapis.com"},
		}
	}
	writeJSON(w, e.code, map[string]any{"error": body})
}
