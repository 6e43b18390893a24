package wire

import "github.com/yarn-authzd/authzd/entity"

// FromRequest returns the message for a request.
func FromRequest(r *entity.Request) *Request {
	app := &r.Application
	message := &Request{
		Action:          Text(r.Action),
		User:            Text(r.User),
		Groups:          Each(r.Groups, Text),
		RealUser:        Text(r.RealUser),
		RemoteAddress:   Text(r.RemoteAddress),
		Queue:           Text(r.Queue),
		Priority:        optional[int64](r.Priority),
		LifetimeSeconds: optional[int64](r.LifetimeSeconds),
		Access:          Text(r.Access),
		ExpiresAt:       fromTime(r.ExpiresAt),
		Force:           r.Force,
		Time:            fromTime(r.Time),
		Application: &Application{
			Id:          Text(app.ID),
			Name:        Text(app.Name),
			Tags:        Each(app.Tags, Text),
			Owner:       Text(app.Owner),
			Queue:       Text(app.Queue),
			Priority:    optional[int64](app.Priority),
			SubmittedAt: fromTime(app.SubmittedAt),
			ExpiresAt:   fromTime(app.ExpiresAt),
			ViewAcl:     Text(app.ViewACL),
			ModifyAcl:   Text(app.ModifyACL),
		},
	}
	if r.PlaceFor.User != "" {
		message.PlaceFor = &EndUser{User: Text(r.PlaceFor.User), Groups: Each(r.PlaceFor.Groups, Text)}
	}
	return message
}

// Entity returns the request that the message holds.
func (r *Request) Entity() entity.Request {
	if r == nil {
		return entity.Request{}
	}
	return entity.Request{
		Action:          entity.Action(r.Action),
		Subject:         entity.Subject{User: r.User, Groups: r.Groups, RealUser: r.RealUser, RemoteAddress: r.RemoteAddress},
		Queue:           r.Queue,
		PlaceFor:        entity.EndUser{User: r.PlaceFor.GetUser(), Groups: r.PlaceFor.GetGroups()},
		Priority:        optional[int](r.Priority),
		LifetimeSeconds: r.LifetimeSeconds,
		Access:          entity.AccessType(r.Access),
		ExpiresAt:       toTime(r.ExpiresAt),
		Force:           r.Force,
		Time:            toTime(r.Time),
		Application:     r.Application.entity(),
	}
}

func (a *Application) entity() entity.Application {
	if a == nil {
		return entity.Application{}
	}
	return entity.Application{
		ID:          a.Id,
		Name:        a.Name,
		Tags:        a.Tags,
		Owner:       a.Owner,
		Queue:       a.Queue,
		Priority:    optional[int](a.Priority),
		SubmittedAt: toTime(a.SubmittedAt),
		ExpiresAt:   toTime(a.ExpiresAt),
		ViewACL:     a.ViewAcl,
		ModifyACL:   a.ModifyAcl,
	}
}
