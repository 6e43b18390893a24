// Package entity holds the words that every part of authzd shares: who asks
// (Subject), for what (Request, PrivilegedEntity), and the answer (Decision,
// Reason). Its JSON is the JSON of the command line and of the HTTP API.
package entity

import "fmt"

// Type is the kind of a PrivilegedEntity.
type Type string

// The kinds of thing that a policy protects.
const (
	Queue    Type = "QUEUE"
	Priority Type = "PRIORITY"
)

// A PrivilegedEntity is something that a subject needs a right to use: a
// queue, or one priority within a queue. A submission needs both.
type PrivilegedEntity struct {
	Type     Type
	Queue    string
	Priority int // read only when Type is Priority
}

// QueueEntity returns the entity for a queue.
func QueueEntity(queue string) PrivilegedEntity {
	return PrivilegedEntity{Type: Queue, Queue: queue}
}

// PriorityEntity returns the entity for a priority within a queue.
func PriorityEntity(queue string, priority int) PrivilegedEntity {
	return PrivilegedEntity{Type: Priority, Queue: queue, Priority: priority}
}

// String names the entity as a message to a user would.
func (e PrivilegedEntity) String() string {
	if e.Type == Priority {
		return fmt.Sprintf("priority %d in %s", e.Priority, e.Queue)
	}
	return "queue " + e.Queue
}

// A Subject is the caller, as the host authenticated them.
type Subject struct {
	User string `json:"user"`
	// Groups has the primary group first.
	Groups []string `json:"groups,omitempty"`
	// RealUser is the service, such as Hive, that acts for User.
	RealUser      string `json:"real_user,omitempty"`
	RemoteAddress string `json:"remote_address,omitempty"`
}
