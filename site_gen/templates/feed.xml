<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ feed_id }}</id>
<title>{{ site.name }}: studies</title>
<updated>{{ updated }}</updated>
<author><name>{{ site.name }}</name></author>
<link rel="self" href="{{ base }}feed.xml"/>
<link href="{{ base }}studies/index.html"/>
{% for entry in entries %}
<entry>
<id>{{ entry.id }}</id>
<title>{{ entry.title }}</title>
<link href="{{ base }}studies/{{ entry.study.name }}/index.html"/>
<updated>{{ entry.updated }}</updated>
<category term="{{ entry.study.mode }}"/>
<category term="{{ entry.study.category }}"/>
<summary>{{ entry.summary }}</summary>
</entry>
{% endfor %}
</feed>
