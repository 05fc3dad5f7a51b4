package oauth

import "net/url"

// The error codes of RFC 6749, 7591 and 8707 that are used here.
const (
	invalidRequest      = "invalid_request"
	invalidGrant        = "invalid_grant"
	invalidTarget       = "invalid_target"
	invalidRedirect     = "invalid_redirect_uri"
	invalidMetadata     = "invalid_client_metadata"
	unsupportedGrant    = "unsupported_grant_type"
	unsupportedResponse = "unsupported_response_type"
	accessDenied        = "access_denied"
)

// Refusal is an error as OAuth clients read it. It quotes nothing that they sent.
type Refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Description }

// checkSingle refuses a parameter that is given twice, which two readers could
// take differently. That covers resource, since a token has one audience.
func checkSingle(params url.Values) *Refusal {
	for _, values := range params {
		if len(values) > 1 {
			return &Refusal{invalidRequest, "a parameter is given more than once"}
		}
	}
	return nil
}
