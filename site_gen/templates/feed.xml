<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ id }}</id>
<title>{{ site.name }}: studies</title>
<updated>{{ (entries[0][1] if entries else since).isoformat() }}</updated>
<author><name>{{ site.name }}</name></author>
<link rel="self" href="{{ base }}feed.xml"/>
<link href="{{ base }}studies/index.html"/>
{% for id, changed, study in entries %}
<entry>
<id>{{ id }}</id>
<title>{{ study_title(study) }}</title>
<link href="{{ base }}studies/{{ study.name }}/index.html"/>
<updated>{{ changed.isoformat() }}</updated>
<category term="{{ study.mode }}"/>
<category term="{{ study.category }}"/>
<summary>{{ describe(study) }}</summary>
</entry>
{% endfor %}
</feed>
