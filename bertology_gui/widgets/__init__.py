"""The building blocks of views: the context, jobs, the view base class and controls. They know no analysis."""
