<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-bertology-project">
    <comment>BERTology project</comment>
    <icon name="bertology"/>
    <glob pattern="*.bertology"/>
  </mime-type>
  <mime-type type="application/x-bertology-pack">
    <comment>BERTology pack</comment>
    <icon name="bertology"/>
    <glob pattern="*.bertology-pack"/>
  </mime-type>
</mime-info>
