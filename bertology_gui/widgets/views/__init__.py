"""The base class of views, and the components that several views share."""
