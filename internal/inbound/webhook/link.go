package webhook

// Link ties a webhook to the place at a forge that sends to it. It never changes.
type Link struct {
	Connection string `json:"connection,omitempty" doc:"The name of a connection of the kind github or gitea."`
	Repo       string `json:"repo,omitempty" doc:"A repository, such as acme/api, or an organization, such as acme."`
}

// IsZero reports whether the webhook uses no connection.
func (l Link) IsZero() bool { return l == Link{} }
